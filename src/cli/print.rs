//! Writes results to standard output, and everything else to standard error.

use crate::model::{Diagnostic, strip_control_characters};
use anyhow::Result;
use console::style;
use serde::Serialize;
use std::{
    collections::HashSet,
    fmt::Display,
    io::{self, ErrorKind, Write},
    process::ExitCode,
};

/// `console` lets `CLICOLOR_FORCE` override `NO_COLOR`, and clap does not.
pub fn apply_no_color() {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        console::set_colors_enabled(false);
        console::set_colors_enabled_stderr(false);
    }
}

/// A closed pipe, as with `head`, is not an error.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

pub fn print_lines(lines: impl IntoIterator<Item = impl Display>) -> Result<()> {
    print_bytes(lines.into_iter().map(|line| format!("{line}\n")).collect::<String>().as_bytes())
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_lines([serde_json::to_string_pretty(value)?])
}

/// Columns are left-aligned, except for those whose indexes are in `right_aligned`.
pub fn print_table<const N: usize>(rows: &[[String; N]], right_aligned: &[usize]) -> Result<()> {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let format_row = |row: &[String; N]| {
        let format_cell = |column: usize| {
            let width = widths[column];
            if right_aligned.contains(&column) {
                format!("{:>width$}", row[column])
            } else {
                format!("{:width$}", row[column])
            }
        };
        (0..N).map(format_cell).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    print_lines(rows.iter().map(format_row))
}

pub fn print_to_stderr(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Control characters are removed, because `text` may quote a server's response.
pub fn format_warning(text: &str) -> String {
    format!("{} {}", style("warning:").for_stderr().yellow().bold(), strip_control_characters(text))
}

pub fn print_warning(text: String) {
    print_to_stderr(format_warning(&text));
}

/// Prints the chain of causes, and then the hint.
pub fn print_error(error: &anyhow::Error) {
    print_to_stderr(format!("{} {error:#}", style("error:").for_stderr().red().bold()));
    if let Some(hint) = error.downcast_ref::<Diagnostic>().and_then(|diagnostic| diagnostic.hint.as_ref()) {
        print_to_stderr(format!("{} {hint}", style("hint:").for_stderr().cyan().bold()));
    }
}

/// Prints an error that ends the command. Returns the exit code: 2 for invalid input, and otherwise 1.
pub fn report_fatal_error(error: &anyhow::Error) -> ExitCode {
    print_error(error);
    let is_input = error.downcast_ref::<Diagnostic>().is_some_and(|diagnostic| diagnostic.is_input);
    ExitCode::from(if is_input { 2 } else { 1 })
}

/// Prints each distinct error once, because all the files that load an invalid one report the same error. Returns the
/// exit code.
pub fn report_definition_errors(errors: &[anyhow::Error]) -> ExitCode {
    let mut messages = HashSet::new();
    let distinct_errors = errors.iter().filter(|error| messages.insert(format!("{error:#}")));
    let mut exit_code = ExitCode::SUCCESS;
    for error in distinct_errors {
        exit_code = report_fatal_error(error);
    }
    exit_code
}

/// Prints the failures of stages. Returns the exit code.
pub fn report_stage_failures(failures: &[anyhow::Error]) -> ExitCode {
    failures.iter().for_each(print_error);
    choose_exit_code(failures.is_empty())
}

pub fn choose_exit_code(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
