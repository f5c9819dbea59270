//! Runs a target program under the pinned QEMU, without a sandbox.

use super::{device_root::RootedProgram, profile::Profile};
use crate::model::Diagnostic;
use anyhow::{Context, Result, bail};
use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::Command,
};

/// Builds QEMU's command line and executes it. The acceptance checks run the same script.
const QEMU_SCRIPT: &str = include_str!("../../defs/accept/checks/qemu.sh");

impl Profile {
    /// Returns the attributes to realise for the `layers` of [`Self::build_emulator_command`].
    pub fn list_emulator_attributes(&self) -> Result<Vec<String>> {
        let emulator = format!("pkgs/cross/{}/emulator", self.name);
        match &*self.os {
            "linux" if !self.emulator.is_empty() => Ok(vec![emulator]),
            "none" if !self.board.is_empty() => Ok(vec![emulator, "seed/default".into()]),
            _ => bail!(
                Diagnostic::input(format!("no pinned QEMU can run programs for profile `{}`", self.name))
                    .hint("a Linux profile must set `emulator`; a bare-metal profile must also set `board`")
            ),
        }
    }

    /// Returns the command that runs `program` against its own root. `qemu_layer` is the profile's `emulator`.
    pub fn build_rooted_command(
        &self,
        qemu_layer: &Path,
        program: &RootedProgram,
        arguments: &[OsString],
    ) -> Result<Command> {
        let qemu = qemu_layer.join(format!("bin/qemu-{}-static", self.emulator));
        program.build_command(&qemu, &self.emulator_cpu, arguments)
    }

    /// Returns the command that runs `program` against the sysroot of the toolchain at `root`.
    pub fn build_emulator_command(
        &self,
        root: &Path,
        layers: &[PathBuf],
        program: &OsStr,
        arguments: &[OsString],
    ) -> Result<Command> {
        let qemu_layer = layers.first().context("the emulator's seed layer is missing")?;
        let seed = layers.get(1).cloned().unwrap_or_default();
        if seed.as_os_str().as_encoded_bytes().contains(&b':') {
            let message = format!("{} cannot be on QEMU's library path: it contains a colon", seed.display());
            bail!(Diagnostic::input(message).hint("choose another store with --store"));
        }
        let mut command = Command::new("/bin/sh");
        command.args(["-c", QEMU_SCRIPT, "tcstore"]);
        command.args([&self.os, &self.emulator, &self.emulator_cpu, &self.board]);
        command.arg(self.sysroot(root)).arg(qemu_layer).arg(seed);
        command.arg(program).args(arguments);
        Ok(command)
    }
}
