//! Translates an action into the description of a sandbox on this machine.

use crate::{
    filesystem,
    model::{Action, Diagnostic, Platform, format_output_mount_point},
    sandbox::{BuildStorage, Mount, Spec},
    store::Store,
};
use anyhow::{Result, bail};
use std::{collections::BTreeMap, path::Path};

/// Returns the name of an output's directory in a work directory. It matches the mount point.
pub fn format_output_directory_name(output: &str) -> String {
    format_output_mount_point(output).split_off(1)
}

/// Creates the writable directories under `work_directory`. Without `memory_bytes`, `/build` and `/tmp` are among them.
pub(super) fn create_spec(
    store: &Store,
    action: &Action,
    work_directory: &Path,
    job_count: usize,
    memory_bytes: Option<u64>,
) -> Result<Spec> {
    check_platform(&action.platform)?;
    let create_directory = |name: &str| {
        let path = work_directory.join(name);
        fs_err::create_dir_all(&path)?;
        // Overrides the umask, and clears an inherited set-gid bit.
        filesystem::set_mode(&path, 0o755)?;
        anyhow::Ok(path)
    };
    let mut env = action.env.clone();
    let mut mounts = BTreeMap::new();
    for output in &action.outputs {
        let directory = create_directory(&format_output_directory_name(output))?;
        env.insert(output.to_string(), format_output_mount_point(output));
        mounts.insert(format_output_mount_point(output), Mount::Writable(directory));
    }
    for (mount_point, input) in &action.mounts {
        let path = store.output_path(&input.output);
        let mount = if input.is_file { Mount::File(path.join(&*input.output.name)) } else { Mount::Directory(path) };
        mounts.insert(mount_point.clone(), mount);
    }
    mounts.extend(action.files.iter().map(|(path, text)| (path.clone(), Mount::Text(text.clone()))));
    let storage = match memory_bytes {
        Some(bytes) => BuildStorage::Memory { bytes },
        None => BuildStorage::Disk { build: create_directory("build")?, tmp: create_directory("tmp")? },
    };
    Ok(Spec { script: action.script.clone().into(), env, mounts, storage, jobs: job_count })
}

pub(super) fn check_platform(required: &Platform) -> Result<()> {
    let host = Platform::host();
    if *required != host {
        let message = format!("build scripts run on {required}, and this machine is {host}");
        bail!(Diagnostic::failure(message).hint("download the result from a cache with --from"));
    }
    Ok(())
}
