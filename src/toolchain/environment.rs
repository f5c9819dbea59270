//! The environment variables that select a toolchain. `defs/toolchain/integration/recipe.star` defines them.

use crate::{
    filesystem,
    model::{Diagnostic, is_variable_name, limits},
};
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, ffi::OsString, path::Path, process::Command};

const ENVIRONMENT_FILE: &str = "share/tcstore/env.json";

/// The changes to a process's environment that select a toolchain.
#[derive(Serialize)]
pub struct Environment {
    /// Directories to prepend to `PATH`.
    pub path: Vec<String>,
    /// `None` unsets the variable.
    pub variables: BTreeMap<String, Option<String>>,
}

/// The contents of [`ENVIRONMENT_FILE`]. Directories are relative to the toolchain, and values contain placeholders.
#[derive(Deserialize)]
struct EnvironmentTemplate {
    path: Vec<String>,
    /// The directory of each build tool's wrapper, by tool name.
    #[serde(default)]
    wrappers: BTreeMap<String, String>,
    variables: BTreeMap<String, Option<String>>,
}

impl Environment {
    /// Reads the environment of the toolchain at the absolute path `root`. Error messages call it `attribute`.
    pub fn read(root: &Path, attribute: &str) -> Result<Self> {
        let template: Option<EnvironmentTemplate> =
            filesystem::read_json(&root.join(ENVIRONMENT_FILE), limits::MAX_TEXT_FILE_BYTES)?;
        let template = template.filter(|template| template.variables.keys().all(|name| is_variable_name(name)));
        let Some(template) = template else {
            let message = format!("{attribute} is not a toolchain: {ENVIRONMENT_FILE} is missing or invalid");
            bail!(Diagnostic::input(message).hint("specify a toolchain, such as pkgs/cross/aarch64/gcc"));
        };
        let Some(root) = root.to_str().filter(|root| !root.contains(':')) else {
            let message = format!("{} cannot be on PATH: it contains a colon or is not UTF-8", root.display());
            bail!(Diagnostic::input(message).hint("choose another store with --store"));
        };

        // A wrapper for a missing tool would make scripts that search PATH conclude that it is installed.
        let wrappers = template.wrappers.iter().filter(|(tool, _)| is_on_search_path(tool));
        let directories = template.path.iter().chain(wrappers.map(|(_, directory)| directory));
        let path = directories.map(|directory| format!("{root}/{directory}")).collect();

        // The same transformation as in env.sh.
        let root_id: String =
            root.bytes().map(|byte| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' }).collect();
        let mut variables = template.variables;
        for value in variables.values_mut().flatten() {
            *value = value.replace("{root_id}", &root_id).replace("{root}", root);
        }
        Ok(Self { path, variables })
    }

    /// Returns `self.path` followed by this process's `PATH`.
    pub fn build_search_path(&self) -> OsString {
        // An empty entry would add the current directory.
        let inherited = std::env::var_os("PATH").filter(|path| !path.is_empty());
        let directories: Vec<_> = self.path.iter().map(OsString::from).chain(inherited).collect();
        directories.join(":".as_ref())
    }

    /// Sets `PATH` on `command`, and sets or removes each of `variables`.
    pub fn apply(&self, command: &mut Command) {
        command.env("PATH", self.build_search_path());
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

fn is_on_search_path(program: &str) -> bool {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&search_path).any(|directory| directory.join(program).is_file())
}
