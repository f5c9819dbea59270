use crate::{
    cache::{self, PruneOptions, PruneReport, Pusher},
    engine::create_push_batch,
    workspace::{
        caches::{CacheSelection, PublishSettings, UploadReport},
        evaluation::evaluate_attrs,
        state::Workspace,
    },
};
use anyhow::Result;

/// Uploads built attributes to the target of `caches`. `includes_all` adds the archives of build-time dependencies.
pub fn push_attrs(
    workspace: &Workspace,
    caches: &CacheSelection,
    publish: &PublishSettings,
    attrs: &[String],
    includes_all: bool,
) -> Result<UploadReport> {
    let options = publish.resolve_push_options(caches, false)?;
    let evaluation = evaluate_attrs(workspace, attrs)?;
    let store = workspace.open_store()?;
    let plan = evaluation.plan_built_targets(&store, attrs)?;
    let warn = |text| workspace.report_warning(text);
    let pusher = Pusher::new(&store, &options, &warn)?;
    pusher.push_batch(create_push_batch(&store, &plan, attrs.iter().zip(&evaluation.targets), |_| includes_all)?)?;
    Ok(UploadReport { destination: options.to.to_string(), totals: pusher.report() })
}

/// Shrinks the target of `caches` to a size or an age.
pub fn prune_cache(workspace: &Workspace, caches: &CacheSelection, options: &PruneOptions) -> Result<PruneReport> {
    cache::prune_cache(&caches.require_target(false)?, options, &|text| workspace.report_warning(text))
}
