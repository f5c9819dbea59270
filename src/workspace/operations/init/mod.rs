mod derived_profile;

pub use derived_profile::SysrootChoice;

use crate::{
    defs::Defs,
    model::{Diagnostic, Name},
    store::ensure_outside_store,
    sysroot::{SystemIdentity, identify_system},
    workspace::{report_path::ReportPath, settings::SETTINGS_FILE_NAME, state::Workspace},
};
use anyhow::{Result, bail};
use derived_profile::{choose_sysroot, format_profile};
use serde::Serialize;
use std::{
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

/// The result of [`init_project`].
#[derive(Default, Serialize)]
pub struct InitReport {
    /// The files that were created.
    pub written: Vec<ReportPath>,
    /// The files that already existed, and were not changed.
    pub kept: Vec<ReportPath>,
}

/// The result of [`init_project_from_sysroot`].
#[derive(Serialize)]
pub struct DerivedInitReport {
    /// The files that were created or kept.
    #[serde(flatten)]
    pub files: InitReport,
    /// What the root file system says about itself.
    pub system: SystemIdentity,
    /// Where the profile takes its sysroot from. `None` if an existing profile was kept.
    pub sysroot: Option<SysrootChoice>,
}

/// Writes a `tcstore.toml` and the profile `name`, which inherits from `base`, in the working directory.
pub fn init_project(workspace: &Workspace, name: &Name, base: &Name) -> Result<InitReport> {
    let project = NewProject::prepare(workspace, name)?;
    project.defs.resolve_profile(base)?;
    project.write_files(&include_str!("profile.toml").replace("@NAME@", name).replace("@BASE@", base))
}

/// Like [`init_project`], with a profile for the system whose root file system is the directory `root`.
pub fn init_project_from_sysroot(workspace: &Workspace, name: &Name, root: &Path) -> Result<DerivedInitReport> {
    let project = NewProject::prepare(workspace, name)?;
    let system = identify_system(root)?;
    let choice = choose_sysroot(&system, root, &project.defs_directory, &project.defs, &project.builtin_defs)?;
    let files = project.write_files(&format_profile(name, &system, &choice)?)?;
    let is_written = files.written.iter().any(|path| path.0 == project.get_profile_path());
    if matches!(choice, SysrootChoice::Directory { .. }) && !system.has_development_files {
        workspace.report_warning(format!(
            "{} lacks libc's headers or startup objects, which the toolchain needs; \
             install libc's development package there, or use the sysroot of the device's SDK",
            root.display()
        ));
    }
    Ok(DerivedInitReport { files, system, sysroot: is_written.then_some(choice) })
}

struct NewProject<'a> {
    profile_name: &'a Name,
    defs_directory: PathBuf,
    defs: Defs,
    builtin_defs: Defs,
}

impl<'a> NewProject<'a> {
    fn prepare(workspace: &Workspace, profile_name: &'a Name) -> Result<Self> {
        let settings = &workspace.settings;
        // The `defs` setting of a project in a parent directory does not apply to the new project.
        let configured_directory = settings.defs.as_ref().filter(|_| Path::new(SETTINGS_FILE_NAME).exists());
        let defs_directory =
            settings.overrides.defs.as_ref().or(configured_directory).cloned().unwrap_or("defs".into());
        let builtin_defs = workspace.load_defs_from(None)?;
        if builtin_defs.list_profile_names()?.contains(&profile_name.to_string()) {
            let message = format!("a profile named `{profile_name}` would replace the built-in one");
            let hint = format!("run `tcstore init my-{profile_name} --based-on {profile_name}`");
            bail!(Diagnostic::input(message).hint(hint));
        }
        let defs = workspace.load_defs_from(defs_directory.exists().then(|| defs_directory.clone()))?;
        Ok(Self { profile_name, defs_directory, defs, builtin_defs })
    }

    fn get_profile_path(&self) -> PathBuf {
        self.defs_directory.join(format!("targets/{}.toml", self.profile_name))
    }

    fn write_files(&self, profile_text: &str) -> Result<InitReport> {
        let settings_text = include_str!("settings.toml").replace("@NAME@", self.profile_name);
        let files = [(PathBuf::from(SETTINGS_FILE_NAME), &*settings_text), (self.get_profile_path(), profile_text)];
        for (path, _) in &files {
            ensure_outside_store(path)?;
        }
        let mut report = InitReport::default();
        for (path, text) in files {
            if create_new_file(&path, text).map_err(Diagnostic::input)? {
                report.written.push(ReportPath(path));
            } else {
                report.kept.push(ReportPath(path));
            }
        }
        Ok(report)
    }
}

/// Returns false if `path` exists, even as a dangling symlink.
fn create_new_file(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map(fs_err::create_dir_all).transpose()?;
    match fs_err::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        file => file?.write_all(text.as_bytes()).map(|()| true),
    }
}
