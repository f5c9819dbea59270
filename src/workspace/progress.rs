//! Translates the engine's events for the frontend, which does not know the graph.

use super::frontend::{Activity, ProgressEvent};
use crate::{
    engine::Event,
    model::{Derivation, Graph, Kind, StageId},
};
use std::sync::OnceLock;

pub struct EventTranslator<'a> {
    graph: &'a Graph,
    /// For each stage, the attribute of the nearest stage that depends on it.
    dependent_attrs: OnceLock<Vec<Option<&'a str>>>,
}

pub fn classify_activity(derivation: &Derivation) -> Activity {
    match derivation.kind {
        Kind::Script(_) => Activity::Build,
        Kind::Fetch(_) => Activity::Fetch,
        Kind::Unpack(_) => Activity::Unpack,
        Kind::Merge(_) => Activity::Merge,
        Kind::Local(_) | Kind::Sysroot(_) | Kind::Files { .. } => Activity::Add,
    }
}

impl<'a> EventTranslator<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, dependent_attrs: OnceLock::new() }
    }

    pub fn translate_event<'e>(&'e self, event: &Event<'e>) -> Option<ProgressEvent<'e>> {
        let graph = self.graph;
        Some(match *event {
            Event::Started(stage) => self.create_start_event(stage, classify_activity(&graph[stage])),
            Event::Substituting(stage) => self.create_start_event(stage, Activity::Download),
            Event::Logged(stage, bytes) => ProgressEvent::Logged { stage: stage.0, bytes },
            Event::Downloaded { stage, bytes, total } => ProgressEvent::Downloaded { stage: stage.0, bytes, total },
            Event::Finished(stage, duration) => {
                ProgressEvent::Ended { stage: stage.0, build_time: graph[stage].is_script().then_some(duration) }
            }
            Event::Ended(stage) => ProgressEvent::Ended { stage: stage.0, build_time: None },
            Event::Committed { .. } => return None,
            Event::Remaining { stage_count, time, is_complete } => {
                ProgressEvent::Remaining { stage_count, time, is_complete }
            }
            Event::Waiting { stage, process: 0 } => ProgressEvent::Note(format!(
                "waiting for a process in another container, which is building {}",
                graph.label(stage)
            )),
            Event::Waiting { stage, process } => {
                ProgressEvent::Note(format!("waiting for process {process}, which is building {}", graph.label(stage)))
            }
            Event::RetryingOnDisk(stage) => ProgressEvent::Note(format!(
                "{} filled its build directory in memory; building it again on disk",
                graph.label(stage)
            )),
            Event::NotReproducible(stage) => ProgressEvent::Note(format!(
                "{} is not reproducible: its new output replaces the recorded one",
                graph.label(stage)
            )),
            Event::ArchiveMissing(stage) => {
                ProgressEvent::Note(format!("no cache has a valid archive of {}", graph.label(stage)))
            }
            Event::SourceUnverified(stage) => ProgressEvent::Warning(format!(
                "the URL of {} has never been checked against its SHA-256, which needs the network and a writable store",
                graph.label(stage)
            )),
            Event::Varying(Some(factor)) => ProgressEvent::Note(format!("varying {factor}")),
            Event::Varying(None) => ProgressEvent::Note("varying nothing".into()),
        })
    }

    fn create_start_event(&self, stage: StageId, activity: Activity) -> ProgressEvent<'a> {
        let name = &self.graph[stage].name;
        // The file name of a source is meaningful by itself, but a name such as `names` is not.
        let needs_context = self.graph.attr(stage).is_none() && activity != Activity::Fetch;
        let label = match needs_context.then(|| self.find_dependent_attr(stage)).flatten() {
            Some(attr) => format!("{name} for {attr}"),
            None => self.graph.label(stage).to_owned(),
        };
        ProgressEvent::Started { stage: stage.0, activity, label, name }
    }

    fn find_dependent_attr(&self, stage: StageId) -> Option<&'a str> {
        let compute_attrs = || {
            let mut attrs = vec![None; self.graph.stage_count()];
            for dependent in (0..self.graph.stage_count()).rev().map(StageId) {
                let attr = self.graph.attr(dependent).or(attrs[dependent.0]);
                for input in self.graph[dependent].inputs() {
                    attrs[input.stage.0] = attr.or(attrs[input.stage.0]);
                }
            }
            attrs
        };
        self.dependent_attrs.get_or_init(compute_attrs)[stage.0]
    }
}
