use crate::{
    engine::plan_dry_run,
    export::{
        Export, ExportOptions, ExportWriter,
        bundle::{BundleTarget, create_bundle},
        collect_contents,
    },
    model::{Output, OutputId},
    store::StagingDirectory,
    workspace::{
        builder::{BuildSettings, Builder},
        evaluation::{Evaluation, evaluate_attrs},
        report_path::ReportPath,
        state::Workspace,
    },
};
use anyhow::Result;
use serde::Serialize;

/// The result of [`export_attr`].
#[derive(Serialize)]
pub struct ExportReport {
    /// The file or directory that was written.
    pub path: ReportPath,
    /// The output that was exported. For a bundle, the output that it should produce, if that is known.
    pub output: Option<OutputId>,
}

/// Writes `attr`, or a bundle of its sources, for a machine that has no store.
pub fn export_attr(
    workspace: &Workspace,
    settings: &BuildSettings,
    attr: &str,
    options: &ExportOptions,
) -> Result<ExportReport> {
    let store = workspace.open_store()?;
    let writer = ExportWriter::new(options)?;
    let staging = StagingDirectory::new(&store)?;
    let builder = Builder { workspace, store: &store, settings };
    let (export, output) = if options.is_bundle {
        collect_sources(&builder, attr, &staging)?
    } else {
        let evaluation = evaluate_attrs(workspace, &[attr])?;
        let output = builder.realise_evaluation(&evaluation)?.pop();
        (collect_contents(&evaluation.graph, &store, &evaluation.targets[0], &staging)?, output)
    };
    writer.write_export(export, &staging)?;
    Ok(ExportReport { path: ReportPath(writer.path().to_owned()), output })
}

/// Returns the bundle, and the output that building from it should produce.
fn collect_sources(builder: &Builder, attr: &str, staging: &StagingDirectory) -> Result<(Export, Option<OutputId>)> {
    let defs = builder.workspace.load_defs()?;
    let input = defs.resolve_attribute(attr)?;
    let evaluation_inputs = defs.collect_inputs()?;
    let evaluation = Evaluation::without_pins(defs.into_graph(), vec![input.clone()]);
    builder.realise_inputs(&evaluation, &evaluation.graph.collect_downloads([input.stage]), |_| Ok(()))?;
    let expected = builder.run_engine(&evaluation, |context| {
        Ok(plan_dry_run(context, &evaluation.targets)?.plan.output(&input).map(Output::compute_id))
    })?;
    if expected.is_none() {
        builder.workspace.report_warning(format!("{attr} is not built, so the bundle has no expected hash"));
    }
    let target = BundleTarget { attr, input: &input, expected: expected.clone() };
    Ok((create_bundle(&evaluation.graph, builder.store, target, &evaluation_inputs, staging)?, expected))
}
