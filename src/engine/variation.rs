//! The conditions that `check` varies between two builds of one action.

use crate::{
    model::{Action, MountedInput, OutputId},
    store::{BuildConditions, BuildDir},
};
use serde::Serialize;
use std::fmt;

/// Something that may differ between two builds, and that the sandbox cannot fix.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Factor {
    Time,
    JobCount,
    DirectoryOrder,
    FileSystem,
    /// Two builds differ although nothing was varied.
    #[serde(rename = "chance")]
    Nondeterminism,
}

pub const VARIABLE_FACTORS: [Factor; 4] = [Factor::Time, Factor::JobCount, Factor::DirectoryOrder, Factor::FileSystem];

const PRELOAD_MOUNT_POINT: &str = "/run/vary";
const PRELOAD_LIBRARIES: [(Factor, &str); 2] = [(Factor::Time, "clock.so"), (Factor::DirectoryOrder, "order.so")];

impl fmt::Display for Factor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Time => "the time",
            Self::JobCount => "the job count",
            Self::DirectoryOrder => "directory order",
            Self::FileSystem => "the build directory's file system",
            Self::Nondeterminism => "chance: it differs even when nothing is varied",
        })
    }
}

/// Preloads the libraries that vary `factors`. `libraries` is the output of `check.star`.
pub fn vary_action(action: &mut Action, factors: &[Factor], libraries: OutputId) {
    let selected = PRELOAD_LIBRARIES.iter().filter(|(factor, _)| factors.contains(factor));
    let preload_list = selected.map(|(_, file)| format!("{PRELOAD_MOUNT_POINT}/{file}\n")).collect();
    action.files.insert("/etc/ld.so.preload".into(), preload_list);
    action.mounts.insert(PRELOAD_MOUNT_POINT.into(), MountedInput { output: libraries, is_file: false });
}

/// Changes `factors` in the `original` build's conditions. `available` is the most that this machine can provide.
pub fn vary_conditions(original: BuildConditions, factors: &[Factor], available: BuildConditions) -> BuildConditions {
    let mut varied = original;
    if factors.contains(&Factor::JobCount) {
        varied.jobs = available.jobs + usize::from(original.jobs == available.jobs);
    }
    if factors.contains(&Factor::FileSystem) {
        varied.build_dir = match original.build_dir {
            BuildDir::Memory => BuildDir::Disk,
            BuildDir::Disk => available.build_dir,
        };
    }
    varied
}
