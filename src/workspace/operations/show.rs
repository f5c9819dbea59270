use crate::{
    fetch::http::redact_url,
    model::{Graph, Input, Kind, LocalSource, StageId, SysrootSource},
    workspace::{evaluation::evaluate_attrs, report_path::ReportPath, state::Workspace},
};
use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The result of [`show_attr`].
pub struct ShowReport {
    /// The derivation's fields, in display order. They depend on its kind.
    pub fields: Vec<(&'static str, Value)>,
}

impl Serialize for ShowReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.fields.iter().map(|(name, value)| (name, value)))
    }
}

/// Describes the derivation of `attr`, with its key and output paths as far as they are known.
pub fn show_attr(workspace: &Workspace, attr: &str) -> Result<ShowReport> {
    let mut evaluation = evaluate_attrs(workspace, &[attr])?;
    let store = workspace.open_store()?;
    let stage = evaluation.targets[0].stage;
    let derivation = &evaluation.graph[stage];
    evaluation.targets = derivation.outputs().into_iter().map(|output| Input { stage, output }).collect();
    let plan = evaluation.create_plan(&store)?;
    let get_path = |input| plan.get_present_output(input).map(|id| ReportPath(store.output_path(&id)));
    let outputs: BTreeMap<_, _> = evaluation.targets.iter().map(|input| (&input.output, get_path(input))).collect();
    let mut fields = vec![
        ("attr", json!(attr)),
        ("name", json!(derivation.name)),
        ("kind", json!(derivation.kind_name())),
        ("key", json!(plan.compute_key(stage))),
        ("outputs", json!(outputs)),
    ];
    fields.extend(describe_kind(&evaluation.graph, stage));
    Ok(ShowReport { fields })
}

fn describe_kind(graph: &Graph, stage: StageId) -> Vec<(&'static str, Value)> {
    let list_labels = |inputs: &[Input]| inputs.iter().map(|input| graph.format_input_label(input)).collect();
    match &graph[stage].kind {
        Kind::Script(script) => {
            let mounts =
                script.mounts.iter().map(|(mount_point, input)| (mount_point, graph.format_input_label(input)));
            vec![
                ("inputs", mounts.collect()),
                ("refs", list_labels(&script.refs)),
                ("env", json!(script.env)),
                ("strip", json!(script.strip.name())),
                ("script", json!(script.text)),
            ]
        }
        Kind::Fetch(fetch) => vec![
            ("sha256", json!(fetch.sha256)),
            ("urls", fetch.urls.iter().map(|url| redact_url(url)).collect()),
            ("debian", fetch.debian.iter().map(|file| format!("{} {}", file.suite, file.path)).collect()),
        ],
        Kind::Unpack(unpack) => vec![
            ("archives", list_labels(&unpack.archives)),
            ("only", json!(unpack.only)),
            ("exclude", json!(unpack.exclude)),
        ],
        Kind::Merge(merge) => {
            let parts = merge
                .parts
                .iter()
                .map(|(directory, part)| format!("{} at /{directory}", graph.format_input_label(part)));
            vec![("parts", parts.collect())]
        }
        Kind::Local(LocalSource { path, .. }) | Kind::Sysroot(SysrootSource::Path { path, .. }) => {
            vec![("path", json!(path.to_string_lossy()))]
        }
        Kind::Sysroot(SysrootSource::Parts(parts)) => vec![("parts", list_labels(parts))],
        Kind::Files { entries, .. } => vec![("files", entries.keys().map(ToString::to_string).collect())],
    }
}
