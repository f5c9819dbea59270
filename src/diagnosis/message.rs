//! Composes the error for a failed stage.

use super::{
    excerpt::{quote_failed_check, quote_log_excerpt, select_failed_check},
    owner::OwnerFinder,
    patterns::explain_log,
};
use crate::{
    defs::Defs,
    engine::{FailedAction, Failure, FailureCause},
    executor::{ExecutionFailure, FailedCheck},
    model::{Diagnostic, Graph, StageId},
    store::Store,
};
use anyhow::Result;

/// The cause of a failure is near the end of the log, even under a parallel `make`.
const MAX_SEARCHED_LINES: usize = 1000;

/// The store must have been flushed since the failure.
pub struct Diagnoser<'a> {
    pub graph: &'a Graph,
    pub store: &'a Store,
    /// Loads the definitions that contain `failures.toml`.
    pub load_defs: &'a dyn Fn() -> Result<Defs>,
    pub warn: &'a dyn Fn(String),
}

impl Diagnoser<'_> {
    pub fn describe_failure(&self, Failure { stage, cause }: Failure) -> anyhow::Error {
        let error = match cause {
            FailureCause::Action(failed) => self.describe_failed_action(stage, &failed).into(),
            FailureCause::Other(error) => error,
        };
        error.context(format!("{} failed", self.graph.label(stage)))
    }

    fn describe_failed_action(&self, stage: StageId, failed: &FailedAction) -> Diagnostic {
        let prefix = if failed.is_rebuild { "in the rebuild, " } else { "" };
        let mut lines = vec![format!("{prefix}{}", failed.failure)];
        let mut hints = Vec::new();
        let failed_checks = match &failed.failure {
            ExecutionFailure::Exit { failed_checks, .. } => Some(&failed_checks[..]),
            ExecutionFailure::Timeout { .. } => Some(&[][..]),
            ExecutionFailure::OutOfSpace { .. } => {
                hints.push("pass --build-dir disk".to_owned());
                Some(&[][..])
            }
            ExecutionFailure::Audit(error) | ExecutionFailure::Infrastructure(error) => {
                hints.extend(error.downcast_ref::<Diagnostic>().and_then(|diagnostic| diagnostic.hint.clone()));
                None
            }
            ExecutionFailure::Cancelled => None,
        };
        let log = failed.compressed_log.as_deref().and_then(|log| zstd::decode_all(log).ok());
        if let (Some(log), Some(failed_checks)) = (log, failed_checks) {
            lines.extend(self.analyse_log(stage, failed, &String::from_utf8_lossy(&log), failed_checks));
            hints.push(self.locate_log(stage, failed));
        }
        hints.extend(self.suggest_debugging(stage, failed));
        let diagnostic = Diagnostic::failure(lines.join("\n"));
        if hints.is_empty() { diagnostic } else { diagnostic.hint(hints.join(";\n      ")) }
    }

    fn analyse_log(&self, stage: StageId, failed: &FailedAction, log: &str, checks: &[FailedCheck]) -> Vec<String> {
        let mut lines = quote_log_excerpt(log);
        let mut searched_lines: Vec<_> = log.lines().rev().take(MAX_SEARCHED_LINES).collect();
        if let Some(check) = select_failed_check(checks, &searched_lines) {
            lines.extend(quote_failed_check(check));
            searched_lines.extend(check.output.iter().rev().map(String::as_str));
        }
        searched_lines.reverse();
        let owners = OwnerFinder { graph: self.graph, store: self.store, stage, action: &failed.action };
        // An error here is only a warning, so that it does not hide the build's failure.
        match (self.load_defs)().and_then(|defs| explain_log(&defs, &owners, &searched_lines)) {
            Ok(explanation) => lines.extend(explanation),
            Err(error) => (self.warn)(format!("cannot search for the cause of the failure: {error:#}")),
        }
        lines
    }

    fn locate_log(&self, stage: StageId, failed: &FailedAction) -> String {
        match (&failed.kept_directory, self.graph.attr(stage)) {
            (Some(directory), _) if failed.is_rebuild => format!("the full log is {}/log", directory.display()),
            (_, Some(attr)) => format!("`tcstore log {attr}` prints the full log"),
            (_, None) => format!("the full log is in {}", self.store.logs().log_path(&failed.action.key).display()),
        }
    }

    fn suggest_debugging(&self, stage: StageId, failed: &FailedAction) -> Vec<String> {
        let kept_directory = failed.kept_directory.as_ref();
        let mut hints =
            Vec::from_iter(kept_directory.map(|path| format!("the build directory is kept in {}", path.display())));
        if let Some(attr) = self.graph.attr(stage).filter(|_| !failed.is_rebuild) {
            let location = if kept_directory.is_some() {
                "there"
            } else {
                "in its sandbox, which has the build's files if --keep-failed was set"
            };
            hints.push(format!("`tcstore debug {attr}` opens a shell {location}"));
        }
        hints
    }
}
