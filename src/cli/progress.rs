//! Displays progress: live on a terminal, and as plain lines elsewhere.

use super::{
    format::{format_count, format_duration},
    print::{format_warning, print_error, print_to_stderr},
};
use crate::{
    model::strip_control_characters,
    workspace::{Activity, ProgressEvent},
};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    io::IsTerminal,
    time::{Duration, Instant},
};

const TICK_INTERVAL: Duration = Duration::from_millis(200);
/// How often plain output reports the remaining time.
const PLAIN_ESTIMATE_INTERVAL: Duration = Duration::from_secs(30);
/// A longer log line is displayed in several chunks.
const MAX_LINE_BYTES: usize = 64 << 10;

const STAGE_TEMPLATE: &str = "{spinner:.green} {prefix:.bold} {elapsed:>4}  {wide_msg:.dim}";
const DOWNLOAD_TEMPLATE: &str = "{spinner:.cyan} {prefix} [{bar:24}] {bytes} of {total_bytes}";
const UNSIZED_DOWNLOAD_TEMPLATE: &str = "{spinner:.cyan} {prefix} {bytes}";

#[derive(Clone, Copy, PartialEq)]
pub enum Verbosity {
    Quiet,
    Normal,
    /// Build logs are displayed too.
    Verbose,
}

struct RunningStage {
    label: String,
    name: String,
    bar: Option<ProgressBar>,
    partial_line: Vec<u8>,
}

#[derive(Default)]
struct DisplayState {
    running: HashMap<usize, RunningStage>,
    summary_bar: Option<ProgressBar>,
    last_estimate_time: Option<Instant>,
}

pub struct ProgressDisplay {
    verbosity: Verbosity,
    /// `None` for plain output.
    bars: Option<MultiProgress>,
    state: Mutex<DisplayState>,
}

fn create_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner()).progress_chars("=> ")
}

impl ProgressDisplay {
    pub fn new(verbosity: Verbosity) -> Self {
        let is_live = verbosity != Verbosity::Quiet && std::io::stderr().is_terminal();
        let bars = is_live.then(MultiProgress::new).filter(|bars| !bars.is_hidden());
        Self { verbosity, bars, state: Mutex::default() }
    }

    pub fn display_event(&self, event: ProgressEvent) {
        let mut state = self.state.lock();
        match event {
            ProgressEvent::Warning(text) => self.print_line(&state, format_warning(&text)),
            ProgressEvent::Error(error) => print_error(error),
            _ if self.verbosity == Verbosity::Quiet => {}
            ProgressEvent::Note(text) => self.print_line(&state, text),
            ProgressEvent::Started { stage, activity, label, name } => {
                let bar = self.announce_stage(activity, &label);
                state.running.insert(stage, RunningStage { label, name: name.into(), bar, partial_line: Vec::new() });
            }
            ProgressEvent::Logged { stage, bytes } => self.display_log(&mut state, stage, bytes),
            ProgressEvent::Downloaded { stage, bytes, total } => {
                if let Some(bar) = state.running.get(&stage).and_then(|running| running.bar.as_ref()) {
                    if let Some(total) = total.filter(|_| bar.length() != total) {
                        bar.set_length(total);
                        bar.set_style(create_style(DOWNLOAD_TEMPLATE));
                    }
                    bar.set_position(bytes);
                }
            }
            ProgressEvent::Ended { stage, build_time } => self.end_stage(&mut state, stage, build_time),
            ProgressEvent::Remaining { stage_count, time, is_complete } => {
                self.display_estimate(&mut state, stage_count, time, is_complete)
            }
        }
    }

    pub fn clear_bars(&self) {
        let mut state = self.state.lock();
        let summary_bar = state.summary_bar.take();
        for bar in state.running.values_mut().filter_map(|running| running.bar.take()).chain(summary_bar) {
            bar.finish_and_clear();
        }
    }

    fn print_line(&self, state: &DisplayState, line: String) {
        match self.bars.as_ref().filter(|_| state.summary_bar.is_some() || !state.running.is_empty()) {
            Some(bars) => bars.println(line).unwrap_or_default(),
            None => print_to_stderr(line),
        }
    }

    fn announce_stage(&self, activity: Activity, label: &str) -> Option<ProgressBar> {
        let (verb, template) = match activity {
            Activity::Download => ("downloading", UNSIZED_DOWNLOAD_TEMPLATE),
            Activity::Fetch => ("fetching", UNSIZED_DOWNLOAD_TEMPLATE),
            Activity::Build => ("building", STAGE_TEMPLATE),
            Activity::Unpack => ("unpacking", STAGE_TEMPLATE),
            Activity::Merge => ("merging", STAGE_TEMPLATE),
            Activity::Add => ("adding", STAGE_TEMPLATE),
        };
        let text = format!("{verb} {label}");
        let Some(bars) = &self.bars else {
            print_to_stderr(text);
            return None;
        };
        let bar = bars.insert(0, ProgressBar::no_length().with_style(create_style(template)).with_prefix(text));
        bar.enable_steady_tick(TICK_INTERVAL);
        Some(bar)
    }

    fn end_stage(&self, state: &mut DisplayState, stage: usize, build_time: Option<Duration>) {
        if state.running.get(&stage).is_some_and(|running| !running.partial_line.is_empty()) {
            self.display_log(state, stage, b"\n");
        }
        let Some(running) = state.running.remove(&stage) else { return };
        if let Some(bar) = running.bar {
            bar.finish_and_clear();
        }
        if let Some(build_time) = build_time {
            self.print_line(state, format!("built {} in {}", running.label, format_duration(build_time)));
        }
    }

    fn display_log(&self, state: &mut DisplayState, stage: usize, bytes: &[u8]) {
        let is_verbose = self.verbosity == Verbosity::Verbose;
        let Some(running) = state.running.get_mut(&stage).filter(|running| is_verbose || running.bar.is_some()) else {
            return;
        };
        let buffer = &mut running.partial_line;
        buffer.extend(bytes);
        let end = match memchr::memrchr(b'\n', buffer) {
            Some(index) => index + 1,
            None if buffer.len() > MAX_LINE_BYTES => buffer.len(),
            None => return,
        };
        let text = String::from_utf8_lossy_owned(buffer.drain(..end).collect());
        if let (Some(bar), Some(last_line)) = (&running.bar, text.lines().rfind(|line| !line.trim().is_empty())) {
            bar.set_message(strip_control_characters(last_line).replace('\t', " "));
        }
        if is_verbose {
            let name = running.name.clone();
            text.lines().for_each(|line| self.print_line(state, format!("{name}> {}", strip_control_characters(line))));
        }
    }

    fn display_estimate(
        &self,
        state: &mut DisplayState,
        stage_count: usize,
        time: Option<Duration>,
        is_complete: bool,
    ) {
        let qualifier = if is_complete { "about" } else { "at least" };
        let estimate = time.map_or_default(|time| format!(", {qualifier} {} remaining", format_duration(time)));
        let text = format!("up to {} left{estimate}", format_count(stage_count, "stage"));
        if let Some(bars) = &self.bars {
            let create_bar = || bars.add(ProgressBar::no_length().with_style(create_style("{wide_msg}")));
            state.summary_bar.get_or_insert_with(create_bar).set_message(text);
        } else if time.is_some_and(|time| time.as_secs() > 0)
            && state.last_estimate_time.is_none_or(|time| time.elapsed() >= PLAIN_ESTIMATE_INTERVAL)
        {
            state.last_estimate_time = Some(Instant::now());
            print_to_stderr(text);
        }
    }
}
