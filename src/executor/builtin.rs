//! Executes the stages that need no sandbox: `fetch`, `unpack`, `merge`, `files`, `local` and `sysroot_tree`.

use super::interface::Cancellation;
use crate::{
    archive::unpack,
    fetch::Fetcher,
    fixup::audit,
    local_source,
    model::{
        Diagnostic, Graph, Input, Kind, Literal, Merge, OutputId, StageId, SysrootSource, TreeError, TreePath, Unpack,
    },
    store::{StagedTree, StagingDirectory, Store},
    sysroot,
};
use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use std::collections::BTreeMap;

pub struct BuiltinExecutor<'a> {
    pub store: &'a Store,
    pub fetcher: Fetcher<'a>,
}

pub struct BuiltinRequest<'a> {
    pub graph: &'a Graph,
    pub stage: StageId,
    pub inputs: &'a BTreeMap<Input, OutputId>,
    /// A key covers all that a merge's audit reads, so the audit is skipped if the key has a record.
    pub has_record: bool,
    pub cancellation: &'a Cancellation,
    /// Receives the bytes downloaded so far, and the total if it is known.
    pub report_download: &'a (dyn Fn(u64, Option<u64>) + Sync),
}

impl BuiltinRequest<'_> {
    fn get_input(&self, input: &Input) -> Result<&OutputId> {
        self.inputs.get(input).with_context(|| format!("the input {} is missing", self.graph.format_input_label(input)))
    }
}

impl BuiltinExecutor<'_> {
    /// Produces the stage's only output. New files are written to `staging`.
    pub fn stage_output(&self, request: &BuiltinRequest, staging: &StagingDirectory) -> Result<StagedTree> {
        let derivation = &request.graph[request.stage];
        match &derivation.kind {
            Kind::Script(_) => bail!("{} is a script, which needs a sandbox", derivation.name),
            Kind::Unpack(options) => self.unpack_archives(request, options, staging),
            Kind::Merge(merge) => self.merge_parts(request, merge),
            Kind::Local(source) => local_source::stage_tree(&derivation.name, source, staging),
            Kind::Sysroot(SysrootSource::Path { path, .. }) => sysroot::stage_path(path, staging),
            Kind::Sysroot(SysrootSource::Parts(parts)) => {
                let ids = parts.iter().map(|part| request.get_input(part)).collect::<Result<Vec<_>>>()?;
                sysroot::stage_parts(self.store, &ids, staging)
            }
            Kind::Files { entries, .. } => stage_literals(entries, staging),
            Kind::Fetch(fetch) => {
                let report_progress = |bytes, total| {
                    (request.report_download)(bytes, total);
                    request.cancellation.check_cancelled()
                };
                let file = self.fetcher.fetch_file(&derivation.name, fetch, staging, &report_progress)?;
                let mut tree = StagedTree::default();
                tree.add_file(TreePath::new(&*derivation.name)?, file)?;
                Ok(tree)
            }
        }
    }

    fn unpack_archives(
        &self,
        request: &BuiltinRequest,
        options: &Unpack,
        staging: &StagingDirectory,
    ) -> Result<StagedTree> {
        let unpack_archive = |input: &Input| {
            request.cancellation.check_cancelled()?;
            let id = request.get_input(input)?;
            let mut file = fs_err::File::open(self.store.output_path(id).join(&*id.name))?;
            unpack(&mut file, options, staging).with_context(|| format!("cannot unpack {}", id.name))
        };
        let mut parts = options.archives.par_iter().map(unpack_archive).collect::<Result<Vec<_>>>()?.into_iter();
        let mut tree = parts.next().unwrap_or_default();
        parts.try_for_each(|part| tree.merge_at(&TreePath::default(), part))?;
        Ok(tree)
    }

    fn merge_parts(&self, request: &BuiltinRequest, merge: &Merge) -> Result<StagedTree> {
        let mut tree = StagedTree::default();
        for (index, (directory, input)) in merge.parts.iter().enumerate() {
            let id = request.get_input(input)?;
            let part = StagedTree::from_stored(&self.store.output_path(id), self.store.outputs().read_manifest(id)?);
            match tree.merge_at(directory, part) {
                Err(TreeError::Conflict(path)) => {
                    let earlier = merge.parts[..index].iter().find(|part| self.part_contains(request, part, &path));
                    let first = request.graph.format_input_label(earlier.map_or(input, |(_, earlier)| earlier));
                    let second = request.graph.format_input_label(input);
                    let message = format!("{first} and {second} both have `{path}`, with different contents");
                    let hint = "remove the path from one of them, or merge one of them into a subdirectory";
                    bail!(Diagnostic::failure(message).hint(hint));
                }
                result => result?,
            }
        }
        if let Some(external_libraries) = merge.needs_only.as_ref().filter(|_| !request.has_record) {
            audit::check_self_contained(&tree, external_libraries)?;
        }
        Ok(tree)
    }

    /// Returns whether a part contributes the entry at `path` to its merge.
    fn part_contains(&self, request: &BuiltinRequest, (directory, input): &(TreePath, Input), path: &TreePath) -> bool {
        let Ok(relative_path) = path.as_path().strip_prefix(directory) else {
            return directory.as_path().starts_with(path);
        };
        let manifest =
            request.get_input(input).and_then(|id| self.store.outputs().read_manifest(id)).unwrap_or_default();
        TreePath::from_path(relative_path).is_ok_and(|relative_path| manifest.get(&relative_path).is_some())
    }
}

fn stage_literals(entries: &BTreeMap<TreePath, Literal>, staging: &StagingDirectory) -> Result<StagedTree> {
    let mut tree = StagedTree::default();
    for (path, literal) in entries {
        match literal {
            Literal::File { bytes, executable } => {
                tree.add_file(path.clone(), staging.write_file(&mut &bytes[..], *executable)?)?
            }
            Literal::Link(target) => tree.add_link(path.clone(), target.clone())?,
        }
    }
    Ok(tree)
}
