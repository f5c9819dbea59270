//! Planning, scheduling and executing stages.

mod build_directories;
mod check;
mod commands;
mod debug;
mod diagnosis;
mod jobserver;
mod merge;
mod pins;
mod rebuilds;
mod settings;
mod sources;
