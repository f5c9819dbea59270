//! Looks up and lists attributes.

use super::{
    attributes::Attributes,
    builtin_files::{BuiltinFiles, FileContent},
    builtins::GLOBALS,
    loader::{Argument, Loader},
    overlay::Overlay,
    passwords::{check_local_source, find_password_files},
    profile::{self, Catalog, Profile},
    profile_lock::read_profile_lock,
    stage_value::StageValue,
};
use crate::model::{Diagnostic, Graph, Input, Kind, LocalSource, suggest_similar};
use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use starlark::values::ValueLike;
use std::{
    cell::Ref,
    collections::BTreeSet,
    path::{Path, PathBuf},
    rc::Rc,
};

/// `pkgs/cross/PROFILE/NAME` is the result of `find_stage(PROFILE, NAME)` in [`CROSS_FILE`].
pub const CROSS_PREFIX: &str = "pkgs/cross/";
const CROSS_FILE: &str = "toolchain/cross.star";
const ACCEPTANCE_FILE: &str = "accept/recipe.star";
/// For a bare profile name, the first of these stages that the profile has is suggested.
const COMPILER_STAGES: [&str; 3] = ["gcc", "clang", "tcc"];

/// The built-in definitions and the user's, evaluated on demand.
pub struct Defs {
    loader: Loader,
}

/// The attributes of the files that evaluate, and the errors of the others.
pub struct Listing {
    pub attrs: Vec<String>,
    pub errors: Vec<anyhow::Error>,
}

/// Everything that is needed to repeat an evaluation. Paths are relative to `defs/`, and may start with `..`.
pub struct EvaluationInputs {
    pub builtin_files: Vec<(String, FileContent)>,
    pub user_directory: Option<PathBuf>,
    /// The user's files and directories that evaluation found.
    pub user_paths: BTreeSet<String>,
    /// The subset of `user_paths` that was passed to `local`.
    pub local_sources: Vec<(String, LocalSource)>,
}

impl Defs {
    /// The files in `user_directory` take precedence over the built-in ones.
    pub fn new(user_directory: Option<PathBuf>) -> Self {
        Self { loader: Loader::new(Overlay::new(user_directory), &GLOBALS) }
    }

    /// Replaces the embedded definitions with those in `directory`, which came with another version of tcstore.
    pub fn with_builtin(mut self, directory: Option<&Path>) -> Result<Self> {
        if let Some(directory) = directory {
            self.loader.overlay.builtin = BuiltinFiles::load_directory(directory).map_err(|error| {
                Diagnostic::input(format!("cannot read the directory of `builtin_defs`: {error:#}"))
            })?;
        }
        Ok(self)
    }

    pub(super) fn loader(&self) -> &Loader {
        &self.loader
    }

    pub fn graph(&self) -> Ref<'_, Graph> {
        self.loader.graph.borrow()
    }

    pub fn into_graph(self) -> Graph {
        self.loader.graph.take()
    }

    /// Returns the inputs of everything evaluated so far. Fails if they contain the password of a fetched URL, other
    /// than in a complete URL in a file that no `local` source includes.
    pub fn collect_inputs(&self) -> Result<EvaluationInputs> {
        let password_files = find_password_files(&self.loader)?;
        if let Some(file) = password_files.iter().find(|file| !file.has_complete_url) {
            let message = format!("{} contains the password of a URL, which must not be exported", file.path.display());
            bail!(Diagnostic::input(message).hint("write the complete URL in one file; its password is then removed"));
        }
        let mut local_sources = Vec::new();
        for ((path, _), source) in self.loader.local_sources.borrow().iter() {
            check_local_source(source, &password_files)?;
            local_sources.push((path.clone(), source.clone()));
        }
        let overlay = &self.loader.overlay;
        Ok(EvaluationInputs {
            builtin_files: overlay.builtin.list_files(""),
            user_directory: overlay.user_directory.clone(),
            user_paths: overlay.list_used_paths(),
            local_sources,
        })
    }

    pub fn resolve_profile(&self, name: &str) -> Result<Rc<Profile>> {
        self.loader.resolve_profile(name)
    }

    pub fn load_catalog(&self) -> Result<&Catalog> {
        self.loader.load_catalog()
    }

    pub fn list_profile_names(&self) -> Result<Vec<String>> {
        profile::list_names(&self.loader.overlay)
    }

    /// Parses the TOML file at `path` in the definitions.
    pub fn read_toml<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.loader.overlay.resolve("", path)?.parse_toml()
    }

    /// Returns the stage that tests `toolchain`. `profile` is the content of the toolchain's `profile.json`.
    pub fn define_acceptance_test(&self, toolchain: Input, profile: &serde_json::Value) -> Result<Input> {
        let arguments = [Argument::Stage(toolchain), Argument::Data(profile.clone())];
        self.call_stage_function(ACCEPTANCE_FILE, "test", &arguments)?.context("`test` did not return a stage")
    }

    fn call_stage_function(&self, path: &str, function: &str, arguments: &[Argument]) -> Result<Option<Input>> {
        self.loader.call_function(path, function, arguments, |value| {
            Ok(value.downcast_ref::<StageValue>().map(|stage| stage.input.clone()))
        })
    }

    /// `attr` is `a/b/x` for the value `x` of `a/b.star`, and may end in `.OUTPUT`.
    pub fn resolve_attribute(&self, attr: &str) -> Result<Input> {
        let input = self.find_output(attr.trim_end_matches('/'))?;
        self.check_passwords(&input)?;
        Ok(input)
    }

    fn find_output(&self, attr: &str) -> Result<Input> {
        if let Some(input) = self.find_stage(attr)? {
            return Ok(input);
        }
        if let Some((stage_attr, output)) = attr.rsplit_once('.')
            && let Some(input) = self.find_stage(stage_attr)?
        {
            return self.select_output(input, stage_attr, output);
        }
        bail!(Diagnostic::input(format!("there is no attribute `{attr}`")).hint(self.suggest_attribute(attr)))
    }

    fn find_stage(&self, attr: &str) -> Result<Option<Input>> {
        for group in list_prefixes(attr) {
            if let Some((_, input)) = self.load_file_attributes(group)?.into_iter().find(|(name, _)| name == attr) {
                return Ok(Some(input));
            }
            if let Some(profile) = self.find_group_profile(group)? {
                self.check_lock(profile)?;
                let arguments = [profile, &attr[group.len() + 1..]].map(|text| Argument::Data(text.into()));
                if let Some(input) = self.call_stage_function(CROSS_FILE, "find_stage", &arguments)? {
                    return Ok(Some(input));
                }
            }
        }
        Ok(None)
    }

    /// Reports a missing or stale lock without the call stack of the recipe that reads it.
    fn check_lock(&self, profile_name: &str) -> Result<()> {
        let profile = self.resolve_profile(profile_name)?;
        if profile.distribution.is_some() {
            read_profile_lock(&self.loader.overlay, &profile)?;
        }
        Ok(())
    }

    fn select_output(&self, input: Input, attr: &str, output: &str) -> Result<Input> {
        let outputs = self.graph()[input.stage].outputs();
        let Some(name) = outputs.iter().find(|name| ***name == *output) else {
            let names: Vec<_> = outputs.iter().map(|name| &**name).collect();
            let hint = format!("its outputs are: {}", names.join(", "));
            bail!(Diagnostic::input(format!("`{attr}` has no output `{output}`")).hint(hint));
        };
        Ok(Input { output: name.clone(), ..input })
    }

    /// Fails if `input` depends on a `local` source that includes the password of a fetched URL.
    fn check_passwords(&self, input: &Input) -> Result<()> {
        let password_files = find_password_files(&self.loader)?;
        if password_files.is_empty() {
            return Ok(());
        }
        let graph = self.graph();
        for stage in graph.collect_dependencies([input.stage]) {
            if let Kind::Local(source) = &graph[stage].kind {
                check_local_source(source, &password_files)?;
            }
        }
        Ok(())
    }

    fn suggest_attribute(&self, attr: &str) -> String {
        let list_siblings = || list_prefixes(attr).flat_map(|group| self.list_group_attributes(group)).flatten();
        self.suggest_compiler(attr.trim_prefix(CROSS_PREFIX))
            .or_else(|| suggest_similar(attr, list_siblings()))
            .or_else(|| suggest_similar(attr, self.list_valid_attributes()))
            .unwrap_or_else(|| "`tcstore list` shows the attributes".into())
    }

    /// Returns `None` unless `profile` is the name of a profile.
    fn suggest_compiler(&self, profile: &str) -> Option<String> {
        let group = format!("{CROSS_PREFIX}{profile}");
        let attrs = self.list_group_attributes(&group).ok()?;
        let compiler =
            COMPILER_STAGES.iter().map(|stage| format!("{group}/{stage}")).find(|attr| attrs.contains(attr))?;
        Some(format!("did you mean `{compiler}`? `tcstore list {group}/` shows the profile's attributes"))
    }

    /// Lists the attributes of every file that evaluates, for searches that an unrelated error must not stop.
    pub fn list_valid_attributes(&self) -> Vec<String> {
        let groups = self.list_groups().unwrap_or_default();
        groups.iter().flat_map(|group| self.list_group_attributes(group)).flatten().collect()
    }

    /// Lists the attributes that start with `prefix`, sorted. Those of built-in subdirectories are toolchain internals,
    /// and appear only if `prefix` starts with the subdirectory's name.
    pub fn list_attributes(&self, prefix: &str) -> Result<Listing> {
        self.loader.is_listing.set(true);
        let mut attrs = Vec::new();
        let mut errors = Vec::new();
        for group in self.list_groups()? {
            let is_builtin = self.loader.overlay.find_builtin(&format!("{group}.star")).is_some();
            let is_hidden =
                is_builtin && group.split_once('/').is_some_and(|(directory, _)| !prefix.starts_with(directory));
            if !is_hidden && (group.starts_with(prefix) || prefix.starts_with(&format!("{group}/"))) {
                match self.list_group_attributes(&group) {
                    Ok(names) => attrs.extend(names.into_iter().filter(|name| name.starts_with(prefix))),
                    Err(error) => errors.push(error),
                }
            }
        }
        attrs.sort();
        attrs.dedup();
        Ok(Listing { attrs, errors })
    }

    /// Lists the groups: the attribute prefixes that correspond to a Starlark file or a profile.
    pub fn list_groups(&self) -> Result<Vec<String>> {
        let convert_to_group = |path: String| match profile::parse_name(&path) {
            Some(profile) => Some(format!("{CROSS_PREFIX}{profile}")),
            None => path.strip_suffix(".star").map(str::to_owned),
        };
        Ok(self.loader.overlay.list_paths()?.into_iter().filter_map(convert_to_group).collect())
    }

    fn list_group_attributes(&self, group: &str) -> Result<Vec<String>> {
        let mut attrs: Vec<_> = self.load_file_attributes(group)?.into_iter().map(|(name, _)| name).collect();
        if let Some(profile) = self.find_group_profile(group)? {
            let arguments = [Argument::Data(profile.into())];
            let names: Vec<String> =
                self.loader.call_function(CROSS_FILE, "list_stage_names", &arguments, |names| {
                    Ok(serde_json::from_value(names.to_json_value()?)?)
                })?;
            attrs.extend(names.iter().map(|name| format!("{group}/{name}")));
        }
        Ok(attrs)
    }

    /// Returns no attributes if `group` has no Starlark file.
    fn load_file_attributes(&self, group: &str) -> Result<Attributes> {
        let Some(file) = self.loader.overlay.find(&format!("{group}.star")) else { return Ok(Vec::new()) };
        Ok(self.loader.load_file(&file)?.attributes)
    }

    /// Returns the name of the profile that `group` corresponds to. The profile is resolved here, so that an error in
    /// it is reported without the call stack of the recipe that uses it.
    fn find_group_profile<'a>(&self, group: &'a str) -> Result<Option<&'a str>> {
        let Some(name) = group.strip_prefix(CROSS_PREFIX) else { return Ok(None) };
        if self.loader.overlay.find(&profile::format_path(name)).is_none() {
            return Ok(None);
        }
        self.resolve_profile(name)?;
        Ok(Some(name))
    }
}

/// Lists the prefixes of `attr` that end before a slash, longest first.
fn list_prefixes(attr: &str) -> impl Iterator<Item = &str> {
    attr.rmatch_indices('/').map(|(index, _)| &attr[..index])
}
