use crate::{
    cache::{CacheOptions, Caches},
    diff,
    engine::{Factor, StageComparison, check_stages, select_stages_to_check},
    model::{Diagnostic, Name},
    workspace::{
        builder::{BuildSettings, Builder},
        evaluation::evaluate_attrs,
        report_path::ReportPath,
        state::Workspace,
    },
};
use anyhow::{Context, Result, bail};
use serde::Serialize;
use std::collections::BTreeMap;

const PRELOAD_LIBRARIES_ATTR: &str = "check/variations";

/// The result of [`check_attrs`].
#[derive(Serialize)]
pub struct CheckReport {
    /// Whether every stage was rebuilt with the expected outputs.
    pub identical: bool,
    /// The first stage, in dependency order, whose rebuild differs.
    pub first_difference: Option<String>,
    /// The stages that were rebuilt, inputs first.
    pub stages: Vec<CheckedStage>,
    /// One error for each stage that failed.
    #[serde(skip)]
    pub failures: Vec<anyhow::Error>,
}

/// The comparison of one stage with its rebuild.
#[derive(Serialize)]
pub struct CheckedStage {
    /// The stage's attribute, or else its name.
    pub stage: String,
    /// Whether the rebuild has the expected outputs.
    pub identical: bool,
    /// The differences, by output. A is the expected output and B is the rebuild.
    pub outputs: Option<BTreeMap<Name, diff::Report>>,
    /// The directory that contains a rebuild that differs.
    pub kept: Option<ReportPath>,
    /// The factors that cause the difference, if an explanation was requested.
    pub responsible: Option<Vec<Factor>>,
    /// Whether the stage runs a script.
    #[serde(skip)]
    pub is_script: bool,
    /// Whether the stage is one of the requested attributes.
    #[serde(skip)]
    pub is_target: bool,
}

/// Rebuilds `attrs` under varied conditions, and compares them with the target of `settings.caches` or else the store.
///
/// `is_deep` includes all dependencies. `should_explain` searches for the cause of each difference.
pub fn check_attrs(
    workspace: &Workspace,
    settings: &BuildSettings,
    attrs: &[String],
    is_deep: bool,
    should_explain: bool,
) -> Result<CheckReport> {
    let mut evaluation = evaluate_attrs(workspace, &[attrs, &[PRELOAD_LIBRARIES_ATTR.into()]].concat())?;
    let libraries = evaluation.targets.pop().context("nothing was evaluated")?;
    let graph = &evaluation.graph;
    let store = workspace.open_store()?;
    let warn = |text| workspace.report_warning(text);
    let open_reference =
        |location| Caches::new(CacheOptions { locations: vec![location], ..Default::default() }, &warn);
    let reference = settings.caches.resolve_target(settings.offline)?.map(open_reference).transpose()?;

    let stages = select_stages_to_check(graph, &evaluation.targets, is_deep);
    let builder = Builder { workspace, store: &store, settings };
    let outcome = builder.run_engine(&evaluation, |context| {
        check_stages(context, &stages, &libraries, should_explain, reference.as_ref())
    })?;
    if outcome.verdicts.is_empty() && outcome.failures.is_empty() {
        bail!(Diagnostic::input("there is nothing to rebuild: no script or unpack produces this").hint("add --deep"));
    }
    let describe_verdict = |StageComparison { stage, mismatch }| {
        let mut checked = CheckedStage {
            stage: graph.label(stage).to_owned(),
            identical: mismatch.is_none(),
            outputs: None,
            kept: None,
            responsible: None,
            is_script: graph[stage].is_script(),
            is_target: evaluation.targets.iter().any(|target| target.stage == stage),
        };
        if let Some(mismatch) = mismatch {
            checked.outputs = Some(mismatch.reports);
            checked.kept = mismatch.kept_directory.map(ReportPath);
            checked.responsible = mismatch.responsible_factors;
        }
        checked
    };
    let stages: Vec<_> = outcome.verdicts.into_iter().map(describe_verdict).collect();
    let first_difference = stages.iter().find(|stage| !stage.identical).map(|stage| stage.stage.clone());
    let failures = builder.describe_failures(graph, outcome.failures);
    Ok(CheckReport { identical: first_difference.is_none() && failures.is_empty(), first_difference, stages, failures })
}
