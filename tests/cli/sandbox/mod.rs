//! The sandbox, signals and job control.

mod interruption;
mod isolation;
mod job_control;
mod open_file_limit;
mod shell_integration;
