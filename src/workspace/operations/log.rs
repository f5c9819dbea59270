use crate::{
    cache::Caches,
    model::{Diagnostic, strip_control_characters},
    workspace::{
        caches::CacheSelection,
        evaluation::{evaluate_attrs, require_script},
        state::Workspace,
    },
};
use anyhow::Result;
use serde::{Serialize, Serializer};

/// The result of [`read_log`].
#[derive(Serialize)]
pub struct LogReport {
    /// The requested attribute.
    pub attr: String,
    /// What its script printed.
    #[serde(serialize_with = "serialize_lossy")]
    pub log: Vec<u8>,
}

fn serialize_lossy<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}

/// Reads the log of the last attempt to build `attr`. The log of a downloaded stage comes from `caches`.
pub fn read_log(workspace: &Workspace, caches: &CacheSelection, attr: &str) -> Result<LogReport> {
    let evaluation = evaluate_attrs(workspace, &[attr])?;
    require_script(&evaluation, attr, "log")?;
    let store = workspace.open_store()?;
    let plan = evaluation.create_plan(&store)?;
    let stage = evaluation.targets[0].stage;
    let describe_missing_log = || {
        Diagnostic::failure(format!("there is no log of {attr} with its current recipe and inputs"))
            .hint(format!("run `tcstore realise {attr}` first"))
    };
    let key = plan.compute_key(stage).ok_or_else(describe_missing_log)?;
    let log = if let Some(log) = store.logs().read_log(&key)? {
        log
    } else if store.records().read_signatures(&key)?.is_some() {
        let warn = |text| workspace.report_warning(text);
        let caches = Caches::new(caches.resolve_options(&workspace.settings, &store, false)?, &warn)?;
        let log = caches.read_log(&key).ok_or_else(|| {
            Diagnostic::failure(format!("{attr} came from a cache, and no cache has its log"))
                .hint("name that cache with --from; a stage that printed nothing has no log")
        })?;
        // A cache's log is not signed, so it must not control the terminal.
        String::from_utf8_lossy(&log)
            .lines()
            .map(|line| strip_control_characters(line) + "\n")
            .collect::<String>()
            .into()
    } else {
        plan.record(stage).ok_or_else(describe_missing_log)?;
        Vec::new()
    };
    Ok(LogReport { attr: attr.to_owned(), log })
}
