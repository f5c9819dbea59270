//! Property tests of the planner and the scheduler, on generated graphs.

mod fake_executor;
mod graphs;
mod planner;
mod scheduling;
