use crate::{
    defs::{AnnotatedValue, Profile},
    model::Name,
    workspace::state::Workspace,
};
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeMap;

/// A profile with its inherited values and defaults.
#[derive(Serialize)]
pub struct ProfileReport {
    /// The `NAME` of `pkgs/cross/NAME`.
    pub name: Name,
    /// The file that defines it.
    pub file: String,
    /// Each value, with the files that set it.
    pub settings: BTreeMap<String, AnnotatedValue>,
}

impl From<&Profile> for ProfileReport {
    fn from(profile: &Profile) -> Self {
        Self { name: profile.name.clone(), file: profile.file.clone(), settings: profile.list_annotated_values() }
    }
}

/// The result of [`list_profiles`].
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct ProfileListReport {
    /// The valid profiles, sorted by name.
    pub profiles: Vec<ProfileReport>,
    /// The errors of the others.
    #[serde(skip)]
    pub errors: Vec<anyhow::Error>,
}

/// Resolves every built-in and user-defined profile.
pub fn list_profiles(workspace: &Workspace) -> Result<ProfileListReport> {
    let defs = workspace.load_defs()?;
    let mut report = ProfileListReport::default();
    for name in defs.list_profile_names()? {
        match defs.resolve_profile(&name) {
            Ok(profile) => report.profiles.push((&*profile).into()),
            Err(error) => report.errors.push(error),
        }
    }
    Ok(report)
}

/// Resolves one profile.
pub fn show_profile(workspace: &Workspace, name: &str) -> Result<ProfileReport> {
    Ok((&*workspace.load_defs()?.resolve_profile(name)?).into())
}
