//! Runs a target program against a device's root file system.
//!
//! Only a process with one thread can create a user namespace. So tcstore executes itself as [`HELPER_NAME`], which
//! enters the root and then executes QEMU.

use crate::{
    ldd::Sysroot,
    model::Diagnostic,
    sandbox::{enter_root, translate_host_path},
};
use anyhow::{Context, Result};
use std::{
    convert::Infallible,
    ffi::{OsStr, OsString},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};

/// The `argv[0]` that selects [`run_device_root_helper`].
pub const HELPER_NAME: &str = "tcstore-device-root";

/// A program, and the directory that is its `/`.
pub struct RootedProgram<'a> {
    root: PathBuf,
    /// As the user named it.
    name: &'a OsStr,
    /// Inside the new root.
    path: PathBuf,
}

impl<'a> RootedProgram<'a> {
    /// If `program` is below `root`, its symlinks resolve there.
    pub fn locate(root: &Path, program: &'a OsStr) -> Result<Self> {
        let sysroot = Sysroot::open(root)?;
        let opened = sysroot.open_file(&sysroot.locate_host_path(program.as_ref())).map_err(|error| {
            Diagnostic::input(format!("cannot open {}: {error}", program.display()))
                .hint("--emulate takes the path of a program for the target")
        })?;
        let location = sysroot.locate_host_path(&opened.canonical_path);
        // The root's own /tmp is not mounted.
        let is_mounted = location.in_sysroot && !location.path.starts_with("/tmp");
        let path = if is_mounted { location.path } else { translate_host_path(&opened.canonical_path) };
        Ok(Self { root: fs_err::canonicalize(root)?, name: program, path })
    }

    /// `qemu` must be linked statically. An empty `cpu` selects its default.
    pub(super) fn build_command(&self, qemu: &Path, cpu: &str, arguments: &[OsString]) -> Result<Command> {
        let mut command = Command::new("/proc/self/exe");
        command.arg0(HELPER_NAME).arg(&self.root).arg(translate_host_path(&fs_err::canonicalize(qemu)?));
        if !cpu.is_empty() {
            command.args(["-cpu", cpu]);
        }
        command.args(["-L", "/", "-0"]).arg(self.name).arg(&self.path).args(arguments);
        Ok(command)
    }
}

/// `arguments` are the root, the program to execute in it, and that program's arguments.
pub fn run_device_root_helper(mut arguments: impl Iterator<Item = OsString>) -> Result<Infallible> {
    let (root, program) = arguments.next().zip(arguments.next()).context("expected a root and a program")?;
    enter_root(root.as_ref())?;
    Err(Command::new(&program).args(arguments).exec()).with_context(|| format!("cannot run {}", program.display()))
}
