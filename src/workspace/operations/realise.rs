use crate::{
    cache::Pusher,
    engine::{Observer, Status, create_push_batch, create_root, plan_dry_run, realise_targets},
    model::{Graph, StageId},
    store::Store,
    workspace::{
        builder::{BuildSettings, Builder},
        caches::{PublishSettings, UploadReport},
        evaluation::evaluate_attrs,
        frontend::Activity,
        progress::classify_activity,
        report_path::ReportPath,
        state::Workspace,
        upload_queue::run_with_upload_queue,
    },
};
use anyhow::Result;
use serde::{Serialize, Serializer, ser::SerializeMap};
use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

/// The result of [`realise_attrs`].
#[derive(Serialize)]
pub struct RealiseReport {
    /// The attributes that are in the store, in the requested order.
    #[serde(serialize_with = "serialize_outputs")]
    pub outputs: Vec<(String, ReportPath)>,
    /// The stages whose scripts ran.
    pub built: Vec<String>,
    /// The stages that were downloaded from a cache.
    pub substituted: Vec<String>,
    /// One error for each stage that failed.
    #[serde(skip)]
    pub failures: Vec<anyhow::Error>,
    /// The result of the push, if one was requested.
    #[serde(skip)]
    pub push: Option<Result<UploadReport>>,
}

fn serialize_outputs<S: Serializer>(outputs: &[(String, ReportPath)], serializer: S) -> Result<S::Ok, S::Error> {
    outputs.iter().map(|(attr, path)| (attr, path)).collect::<BTreeMap<_, _>>().serialize(serializer)
}

/// Builds or downloads `attrs`, and roots them at `link`, `link-2` and so on.
///
/// With `publish`, each stage is pushed to the target of `settings.caches` as it finishes.
pub fn realise_attrs(
    workspace: &Workspace,
    settings: &BuildSettings,
    attrs: &[String],
    link: Option<&Path>,
    publish: Option<&PublishSettings>,
) -> Result<RealiseReport> {
    let evaluation = evaluate_attrs(workspace, attrs)?;
    let store = workspace.open_store()?;
    // The links and the destination are checked before a long build, not after it.
    let links = link.map(|link| resolve_links(link, attrs.len())).transpose()?.unwrap_or_default();
    if !links.is_empty() && !store.is_writable() {
        workspace.report_warning("the store is read-only, so the link does not protect its target from `gc`".into());
    }
    let push_options =
        publish.map(|publish| publish.resolve_push_options(&settings.caches, settings.offline)).transpose()?;
    let warn = |text| workspace.report_warning(text);
    let pusher = push_options.as_ref().map(|options| Pusher::new(&store, options, &warn)).transpose()?;

    let builder = Builder { workspace, store: &store, settings };
    let named_targets = || attrs.iter().zip(&evaluation.targets);
    let build = |subscriber: Observer| {
        builder.run_engine_with_subscriber(&evaluation, subscriber, |context| {
            let outcome = realise_targets(context, &evaluation.targets)?;
            let plan = &outcome.plan;
            let roots = links.into_iter().zip(named_targets()).filter_map(|(link, (attr, target))| {
                create_root(plan, attr, target, link, context.options.defs_directory.clone())
            });
            store.gc_roots().add_roots(&roots.collect::<Vec<_>>())?;
            store.remove_stale_scratch()?;
            let built: HashSet<_> = outcome.built.iter().collect();
            let create_final_batch =
                |_| create_push_batch(&store, plan, named_targets(), |stage| built.contains(&stage));
            let final_batch = publish.map(create_final_batch).transpose()?;
            let outputs = named_targets()
                .filter_map(|(attr, target)| Some((attr.clone(), plan.get_present_output(target)?)))
                .map(|(attr, id)| (attr, ReportPath(store.output_path(&id))));
            let report = RealiseReport {
                outputs: outputs.collect(),
                built: list_labels(context.graph, outcome.built.iter().copied()),
                substituted: list_labels(context.graph, outcome.substituted.iter().copied()),
                failures: Vec::new(),
                push: None,
            };
            Ok((report, outcome.failures, final_batch))
        })
    };
    let (mut report, failures, final_batch) = match &pusher {
        Some(pusher) => run_with_upload_queue(&store, pusher, &warn, build)?,
        None => build(&|_| {})?,
    };
    report.failures = builder.describe_failures(&evaluation.graph, failures);
    if let (Some(pusher), Some(options), Some(batch)) = (&pusher, &push_options, final_batch) {
        let destination = options.to.to_string();
        report.push = Some(pusher.push_batch(batch).map(|()| UploadReport { destination, totals: pusher.report() }));
    }
    Ok(report)
}

fn resolve_links(first_link: &Path, link_count: usize) -> Result<Vec<PathBuf>> {
    let resolve_link = |number: usize| {
        let mut link = first_link.components().as_path().as_os_str().to_owned();
        if number > 1 {
            link.push(format!("-{number}"));
        }
        Store::resolve_link_path(link.as_ref())
    };
    (1..=link_count).map(resolve_link).collect()
}

fn list_labels(graph: &Graph, stages: impl Iterator<Item = StageId>) -> Vec<String> {
    stages.map(|stage| graph.label(stage).to_owned()).collect()
}

/// The result of [`preview_attrs`].
pub struct DryRunReport {
    /// The stages that would run, inputs first.
    pub steps: Vec<DryRunStep>,
}

/// A stage that would run.
pub struct DryRunStep {
    /// The stage's attribute, or else its name.
    pub label: String,
    /// What would be done.
    pub activity: Activity,
    /// False if early cutoff may skip the stage.
    pub is_certain: bool,
    /// The size of its archives in a cache.
    pub download_bytes: Option<u64>,
}

impl DryRunReport {
    /// Sums the sizes of all archives.
    pub fn sum_download_bytes(&self) -> u64 {
        self.steps.iter().filter_map(|step| step.download_bytes).sum()
    }
}

impl Serialize for DryRunReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("download_bytes", &self.sum_download_bytes())?;
        for (field, activity, is_certain) in [
            ("will_download", Activity::Download, true),
            ("will_fetch", Activity::Fetch, true),
            ("will_build", Activity::Build, true),
            ("may_build", Activity::Build, false),
        ] {
            let steps = self.steps.iter().filter(|step| step.activity == activity && step.is_certain == is_certain);
            map.serialize_entry(field, &steps.map(|step| &step.label).collect::<Vec<_>>())?;
        }
        map.end()
    }
}

/// Reports what [`realise_attrs`] would do. It queries the caches, and changes nothing.
pub fn preview_attrs(workspace: &Workspace, settings: &BuildSettings, attrs: &[String]) -> Result<DryRunReport> {
    let evaluation = evaluate_attrs(workspace, attrs)?;
    let store = workspace.open_store()?;
    Builder { workspace, store: &store, settings }.run_engine(&evaluation, |context| {
        let dry_run = plan_dry_run(context, &evaluation.targets)?;
        let describe_step = |&stage: &StageId| {
            let status = dry_run.plan.get_status(stage);
            let activity = match status {
                Status::UpToDate if !dry_run.unverified_sources.contains_key(&stage) => return None,
                Status::Downloads => Activity::Download,
                _ => classify_activity(&context.graph[stage]),
            };
            Some(DryRunStep {
                label: context.graph.label(stage).to_owned(),
                activity,
                is_certain: status != Status::MayBuild,
                download_bytes: dry_run.download_bytes.get(&stage).copied(),
            })
        };
        Ok(DryRunReport { steps: dry_run.plan.stages().iter().filter_map(describe_step).collect() })
    })
}
