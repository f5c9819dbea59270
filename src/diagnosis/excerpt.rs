//! Selects and quotes the relevant lines of a failed build's log.

use crate::{executor::FailedCheck, model::strip_control_characters};

const MAX_ERROR_LINES: usize = 8;
const TAIL_LINE_COUNT: usize = 12;
const MAX_LINE_WIDTH: usize = 300;
const MAX_COMMAND_WIDTH: usize = 2000;
const ERROR_MARKERS: [&str; 6] =
    ["error:", "Error:", "undefined reference", "undefined symbol", "command not found", "*** "];

/// Quotes the end of `log`, and the first errors before it, because a parallel `make` prints much after an error.
pub fn quote_log_excerpt(log: &str) -> Vec<String> {
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let tail_start = lines.len().saturating_sub(TAIL_LINE_COUNT);
    let is_error = |&index: &usize| {
        ERROR_MARKERS.iter().any(|marker| lines[index].contains(marker)) && !lines[index].ends_with("(ignored)")
    };
    let mut excerpt = Vec::new();
    let mut next_index = 0;
    for index in (0..tail_start).filter(is_error).take(MAX_ERROR_LINES).chain(tail_start..lines.len()) {
        if index > next_index {
            excerpt.push(quote_line("...", MAX_LINE_WIDTH));
        }
        excerpt.push(quote_line(lines[index], MAX_LINE_WIDTH));
        next_index = index + 1;
    }
    excerpt
}

/// Selects the check whose error is in `log_lines`. Among several, it prefers one whose directory the log names.
pub fn select_failed_check<'a>(checks: &'a [FailedCheck], log_lines: &[&str]) -> Option<&'a FailedCheck> {
    let is_directory_named = |check: &FailedCheck| {
        let suffix = format!("{}':", check.path.parent().unwrap_or(&check.path).display());
        log_lines.iter().any(|line| line.ends_with(&suffix))
    };
    let reported = checks.iter().filter(|check| log_lines.iter().any(|line| line.contains(&check.error)));
    reported.min_by_key(|check| !is_directory_named(check))
}

pub fn quote_failed_check(check: &FailedCheck) -> Vec<String> {
    let heading = strip_control_characters(&format!("{} has the command that failed:", check.path.display()));
    let command = quote_line(&format!("$ {}", check.command), MAX_COMMAND_WIDTH);
    [heading, command].into_iter().chain(check.output.iter().map(|line| quote_line(line, MAX_LINE_WIDTH))).collect()
}

fn quote_line(line: &str, max_width: usize) -> String {
    "  | ".chars().chain(strip_control_characters(line).chars().take(max_width)).collect()
}
