//! Finds the stage that should have provided a missing file, or that produced a defective one.

use crate::{
    defs::CROSS_PREFIX,
    engine::Plan,
    model::{Action, Graph, Input, Kind, StageId, TreePath},
    object_file::normalize_path,
    store::Store,
};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// `/usr` is omitted, because its headers and start files belong to the build machine.
const SEARCHED_MOUNT_POINTS: [&str; 3] = ["/target", "/tools", "/host"];

pub struct OwnerFinder<'a> {
    pub graph: &'a Graph,
    pub store: &'a Store,
    /// The stage that failed.
    pub stage: StageId,
    pub action: &'a Action,
}

impl<'a> OwnerFinder<'a> {
    /// Returns the sandbox path of an input file whose path ends with `suffix`.
    pub fn find_input_file(&self, suffix: &str) -> Result<Option<PathBuf>> {
        for mount_point in SEARCHED_MOUNT_POINTS {
            let Some(input) = self.action.mounts.get(mount_point) else { continue };
            let tree = self.store.outputs().read_manifest(&input.output)?;
            if let Some((path, _)) = tree.iter().find(|(path, _)| path.as_path().ends_with(suffix)) {
                return Ok(Some(Path::new(mount_point).join(path)));
            }
        }
        Ok(None)
    }

    /// Returns the label of the stage that produced a file. A file outside the inputs is the failed stage's.
    pub fn find_producer(&self, sandbox_path: &Path) -> Result<Option<String>> {
        let Kind::Script(script) = &self.graph[self.stage].kind else { return Ok(None) };
        let normal_path = Path::new("/").join(normalize_path(sandbox_path).0);
        let mut mounts = script.mounts.iter();
        let mount = mounts.find_map(|(mount_point, input)| Some((input, normal_path.strip_prefix(mount_point).ok()?)));
        let Some((mut input, mut relative_path)) = mount.filter(|_| sandbox_path.is_absolute()) else {
            return Ok(Some(self.graph.label(self.stage).into()));
        };
        let plan = Plan::new(self.graph, self.store, std::slice::from_ref(input))?;
        while let Kind::Merge(merge) = &self.graph[input.stage].kind {
            let locate_in_part = |(directory, part): &'a (TreePath, Input)| {
                let path = relative_path.strip_prefix(directory).ok()?;
                let part_id = plan.output(part)?.compute_id();
                let manifest = self.store.outputs().read_manifest(&part_id).ok()?;
                let tree_path = TreePath::from_path(path).ok()?;
                manifest.get(&tree_path).map(|_| (part, path))
            };
            let Some(location) = merge.parts.iter().find_map(locate_in_part) else { return Ok(None) };
            (input, relative_path) = location;
        }
        Ok(Some(self.graph.format_input_label(input)))
    }

    /// Returns `None` unless the failed stage is part of a toolchain, because other stages have their own flags.
    pub fn describe_profile(&self) -> Option<String> {
        let (profile, _) = self.split_cross_attr(self.stage)?;
        Some(format!("the profile {profile} (defs/targets/{profile}.toml)"))
    }

    /// Selects from `candidates` the nearest toolchain's last stage that the failed one depends on, or else the first.
    pub fn find_toolchain_stage(&self, candidates: &[String]) -> Option<String> {
        let dependencies = self.graph.collect_dependencies([self.stage]);
        let mut stages = dependencies.iter().rev().filter_map(|&stage| self.split_cross_attr(stage)).peekable();
        let Some(&(profile, _)) = stages.peek() else {
            return candidates.last().map(|name| format!("a toolchain's stage {name}"));
        };
        let nearest = stages.find(|&(other, name)| other == profile && candidates.iter().any(|owner| owner == name));
        let name = nearest.map(|(_, name)| name).or(candidates.first().map(String::as_str))?;
        Some(format!("{CROSS_PREFIX}{profile}/{name}"))
    }

    /// Splits `pkgs/cross/PROFILE/NAME` into the profile and the name.
    fn split_cross_attr(&self, stage: StageId) -> Option<(&'a str, &'a str)> {
        self.graph.attr(stage)?.strip_prefix(CROSS_PREFIX)?.rsplit_once('/')
    }
}
