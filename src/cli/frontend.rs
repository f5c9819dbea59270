//! Connects the workspace's operations to the terminal and to this process's signals.

use super::{
    print::print_error,
    progress::{ProgressDisplay, Verbosity},
    signals,
};
use crate::workspace::{Frontend, ProgressEvent};
use anyhow::Result;

pub struct TerminalFrontend {
    display: ProgressDisplay,
}

impl TerminalFrontend {
    pub fn new(verbosity: Verbosity) -> Self {
        Self { display: ProgressDisplay::new(verbosity) }
    }
}

impl Frontend for TerminalFrontend {
    fn report_progress(&self, event: ProgressEvent) {
        self.display.display_event(event);
    }

    fn supervise_run(&self, flush_store: &(dyn Fn() -> Result<()> + Sync), run: &mut dyn FnMut()) -> Result<()> {
        let before_exit = || {
            self.display.clear_bars();
            let _ = flush_store().inspect_err(print_error);
        };
        signals::run_with_handlers(before_exit, || {
            run();
            self.display.clear_bars();
            Ok(())
        })
    }
}
