//! Reads a built toolchain's metadata, and runs commands and target programs with it.

mod device_root;
mod emulator;
mod environment;
mod profile;

pub use device_root::{HELPER_NAME, RootedProgram, run_device_root_helper};
pub use environment::Environment;
pub use profile::Profile;
