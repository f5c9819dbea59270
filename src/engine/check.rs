//! Compares rebuilds with the store or with a cache. It changes neither.

use super::{
    build::Attempt,
    context::BuildContext,
    event::Event,
    failure::{FailedAction, Failure, FailureCause},
    plan::Plan,
    realise::realise_targets,
    rebuild::{Rebuild, rebuild_stages},
    variation::{Factor, VARIABLE_FACTORS},
};
use crate::{
    cache::Caches,
    diff::{self, Cause, Report},
    executor::{StagedOutputs, format_output_directory_name},
    filesystem,
    model::{Diagnostic, Graph, Hash, Input, Kind, Name, Output, StageId},
    store::{ScratchDirectory, StagingDirectory},
};
use anyhow::{Context, Result};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

pub struct StageComparison {
    pub stage: StageId,
    /// `None` if the rebuild is identical.
    pub mismatch: Option<Mismatch>,
}

#[derive(Default)]
pub struct Mismatch {
    /// By output name. A is the expected output and B is the rebuild.
    pub reports: BTreeMap<Name, Report>,
    pub kept_directory: Option<PathBuf>,
    /// `None` unless an explanation was requested. Empty if no single factor causes the difference.
    pub responsible_factors: Option<Vec<Factor>>,
}

pub struct CheckOutcome {
    /// Inputs first.
    pub verdicts: Vec<StageComparison>,
    pub failures: Vec<Failure>,
}

type Digests = BTreeMap<Name, Hash>;

/// Selects the targets, the parts of merges, and with `is_deep` all dependencies. A `fetch` is verified by its hash.
pub fn select_stages_to_check(graph: &Graph, targets: &[Input], is_deep: bool) -> Vec<StageId> {
    let mut pending: Vec<_> = targets.iter().map(|target| target.stage).collect();
    let mut stages = BTreeSet::new();
    while let Some(stage) = pending.pop() {
        if stages.insert(stage) && (is_deep || matches!(graph[stage].kind, Kind::Merge(_))) {
            pending.extend(graph[stage].inputs().iter().map(|input| input.stage));
        }
    }
    stages.into_iter().filter(|&stage| !matches!(graph[stage].kind, Kind::Fetch(_))).collect()
}

/// Builds what is missing first. `libraries` is the stage of `check.star`. Without a `reference` cache, the store
/// provides the expected outputs.
pub fn check_stages<'a>(
    context: &'a BuildContext<'a>,
    stages: &[StageId],
    libraries: &Input,
    should_explain: bool,
    reference: Option<&Caches>,
) -> Result<CheckOutcome> {
    let graph = context.graph;
    // Merges and files are not compared with a cache, because every client builds those itself.
    let is_comparable = |&stage: &StageId| {
        reference.is_none() || matches!(graph[stage].kind, Kind::Script(_) | Kind::Unpack(_) | Kind::Sysroot(_))
    };
    let stages: Vec<_> = stages.iter().copied().filter(is_comparable).collect();
    let mut inputs: Vec<_> = stages.iter().flat_map(|&stage| graph[stage].inputs()).cloned().collect();
    if stages.iter().any(|&stage| graph[stage].is_script()) {
        inputs.push(libraries.clone());
    }
    let mut inputs_and_outputs = inputs.clone();
    for &stage in &stages {
        inputs_and_outputs.extend(graph[stage].outputs().into_iter().map(|output| Input { stage, output }));
    }
    let failures = realise_targets(context, if reference.is_some() { &inputs } else { &inputs_and_outputs })?.failures;
    let mut outcome = CheckOutcome { verdicts: Vec::new(), failures };
    if !outcome.failures.is_empty() {
        return Ok(outcome);
    }

    context.store.flush()?;
    let plan = Plan::new(graph, context.store, &inputs_and_outputs)?;
    let mut checker = Checker { context, plan, libraries, reference, expected_outputs: BTreeMap::new() };
    for stage in stages {
        if let Err(error) = checker.load_expected_outputs(stage) {
            outcome.failures.push(Failure { stage, cause: error.into() });
        }
    }
    let stages: Vec<_> = checker.expected_outputs.keys().copied().collect();
    let mut receive_result = |stage, rebuild| match checker.compare_rebuild(stage, rebuild) {
        Ok(mismatch) => outcome.verdicts.push(StageComparison { stage, mismatch }),
        Err(cause) => outcome.failures.push(Failure { stage, cause }),
    };
    rebuild_stages(context, &checker.plan, &stages, &VARIABLE_FACTORS, libraries, &mut receive_result)?;
    outcome.verdicts.sort_by_key(|verdict| verdict.stage);
    for StageComparison { stage, mismatch } in &mut outcome.verdicts {
        if let Some(mismatch) = mismatch.as_mut().filter(|_| should_explain && graph[*stage].is_script()) {
            mismatch.responsible_factors = Some(checker.find_responsible_factors(*stage, mismatch)?);
        }
    }
    Ok(outcome)
}

struct Checker<'a> {
    context: &'a BuildContext<'a>,
    plan: Plan<'a>,
    libraries: &'a Input,
    reference: Option<&'a Caches<'a>>,
    expected_outputs: BTreeMap<StageId, BTreeMap<Name, Output>>,
}

fn compute_digests(staged: &StagedOutputs) -> Digests {
    staged.outputs.iter().map(|(name, output)| (name.clone(), output.tree.compute_digest())).collect()
}

impl Checker<'_> {
    fn load_expected_outputs(&mut self, stage: StageId) -> Result<()> {
        let label = self.context.graph.label(stage);
        let record = match self.reference {
            None => self.plan.record(stage).with_context(|| format!("{label} has no record"))?.clone(),
            Some(cache) => {
                let key = self.plan.compute_key(stage).with_context(|| format!("{label} has no key"))?;
                let signed = cache.find_unverified_record(&key, label)?.ok_or_else(|| {
                    Diagnostic::failure(format!("the cache has no build of {label} with this script and these inputs"))
                        .hint("if the recipes are the same, an earlier stage differs, and --deep finds it")
                })?;
                signed.record
            }
        };
        self.expected_outputs.insert(stage, record.outputs);
        Ok(())
    }

    fn get_expected_digests(&self, stage: StageId) -> Digests {
        self.expected_outputs[&stage].iter().map(|(name, output)| (name.clone(), output.digest)).collect()
    }

    /// Returns the directory of an expected output. One from a cache is written to `download_directory`.
    fn locate_expected_output(&self, stage: StageId, name: &Name, download_directory: &Path) -> Result<PathBuf> {
        let store = self.context.store;
        let expected = self.expected_outputs[&stage].get(name);
        let expected = expected.with_context(|| format!("the record has no output `{name}`"))?;
        let Some(cache) = self.reference else { return Ok(store.output_path(&expected.compute_id())) };
        let staging = StagingDirectory::new(store)?;
        cache
            .download_tree(expected, &staging, &|_, _| self.context.cancellation.check_cancelled())?
            .context("the rebuild differs from the cache's record, and the cache has no archive to compare it with")?
            .copy_to(download_directory)?;
        Ok(download_directory.to_owned())
    }

    fn keep_directory(&self, stage: StageId, directory: ScratchDirectory) -> Result<PathBuf> {
        let name = Name::sanitise(&format!("{}-check", self.context.graph[stage].name));
        let key = self.plan.compute_key(stage).context("a rebuilt stage has no key")?;
        self.context.store.kept_directories().keep_directory(
            directory,
            &name,
            &self.context.identify_kept_stage(stage, key),
        )
    }

    fn keep_failed_rebuild(&self, stage: StageId, directory: ScratchDirectory, log: Option<&[u8]>) -> Result<PathBuf> {
        fs_err::write(directory.join("log"), log.map(zstd::decode_all).transpose()?.unwrap_or_default())?;
        self.keep_directory(stage, directory)
    }

    fn compare_rebuild(&self, stage: StageId, rebuild: Result<Rebuild>) -> Result<Option<Mismatch>, FailureCause> {
        let expected = self.get_expected_digests(stage);
        match rebuild? {
            Rebuild::Builtin(digest) => Ok(expected.into_values().ne([digest]).then(Mismatch::default)),
            Rebuild::Script(_, Attempt { directory, result: Ok(staged), .. }) => {
                let mut differing = compute_digests(&staged);
                differing.retain(|name, digest| expected.get(name) != Some(digest));
                let describe_mismatch = || self.describe_mismatch(stage, directory, differing.keys());
                Ok((!differing.is_empty()).then(describe_mismatch).transpose()?)
            }
            Rebuild::Script(action, Attempt { directory, compressed_log, result: Err(failure) }) => {
                let kept_directory = Some(self.keep_failed_rebuild(stage, directory, compressed_log.as_deref())?);
                let failed =
                    FailedAction { action: *action, failure, compressed_log, kept_directory, is_rebuild: true };
                Err(FailureCause::Action(Box::new(failed)))
            }
        }
    }

    fn describe_mismatch<'n>(
        &self,
        stage: StageId,
        directory: ScratchDirectory,
        differing_outputs: impl Iterator<Item = &'n Name>,
    ) -> Result<Mismatch> {
        ["build", "tmp"].iter().try_for_each(|name| filesystem::remove_tree(&directory.join(name)))?;
        let kept_directory = self.keep_directory(stage, directory)?;
        let mut reports = BTreeMap::new();
        for output in differing_outputs {
            let name = format_output_directory_name(output);
            let expected =
                self.locate_expected_output(stage, output, &kept_directory.join(format!("cached-{name}")))?;
            reports.insert(output.clone(), diff::compare_paths(&expected, &kept_directory.join(name))?);
        }
        Ok(Mismatch { reports, kept_directory: Some(kept_directory), responsible_factors: None })
    }

    /// Returns `None` if the script fails, which is also a difference.
    fn rebuild_with(&self, stage: StageId, factor: Option<Factor>) -> Result<Option<Digests>> {
        (self.context.observer)(&Event::Varying(factor));
        let mut digests = Ok(None);
        let mut receive_result = |_, rebuild: Result<Rebuild>| {
            digests = rebuild.map(|rebuild| match rebuild {
                Rebuild::Script(_, attempt) => attempt.result.ok().as_ref().map(compute_digests),
                Rebuild::Builtin(digest) => Some([(Name::out(), digest)].into()),
            });
        };
        rebuild_stages(self.context, &self.plan, &[stage], factor.as_slice(), self.libraries, &mut receive_result)?;
        digests
    }

    /// Varies one factor at a time.
    fn find_responsible_factors(&self, stage: StageId, mismatch: &Mismatch) -> Result<Vec<Factor>> {
        let baseline = self.rebuild_with(stage, None)?;
        // The expected outputs may come from unknown conditions, so only a second baseline shows nondeterminism.
        if baseline != Some(self.get_expected_digests(stage)) && baseline != self.rebuild_with(stage, None)? {
            let has_timestamp =
                mismatch.reports.values().any(|report| report.list_causes().contains(&Cause::Timestamp));
            return Ok(vec![if has_timestamp { Factor::Time } else { Factor::Nondeterminism }]);
        }
        let mut responsible_factors = Vec::new();
        for factor in VARIABLE_FACTORS {
            if self.rebuild_with(stage, Some(factor))? != baseline {
                responsible_factors.push(factor);
            }
        }
        Ok(responsible_factors)
    }
}
