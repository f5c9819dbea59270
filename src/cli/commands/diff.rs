use crate::{
    cli::{
        format::format_size,
        print::{choose_exit_code, print_bytes, print_lines, print_table},
        session::Session,
    },
    model::Diagnostic,
    store::ensure_outside_store,
    workspace::{self, ClosureRow, Divergence},
};
use anyhow::Result;
use clap::Args;
use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

const STDOUT_PATH: &str = "-";

#[derive(Args)]
#[command(after_help = "Examples:
  tcstore diff pkgs/cross/aarch64/compiler-core pkgs/cross/aarch64/compiler
  tcstore diff --html report.html result pkgs/cross/aarch64/gcc")]
pub struct Diff {
    /// The old side: a built attribute, a store path, a directory or a file
    a: String,
    /// The new side
    b: String,
    /// Compare the two closures by stage and size
    #[arg(long)]
    closure: bool,
    /// Write a self-contained HTML report to FILE, or to stdout if FILE is omitted
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = STDOUT_PATH, conflicts_with = "closure")]
    html: Option<PathBuf>,
}

impl Diff {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let is_identical =
            if self.closure { self.print_closure_diff(session)? } else { self.print_tree_diff(session)? };
        Ok(choose_exit_code(is_identical))
    }

    /// Returns whether the two sides are identical.
    fn print_tree_diff(&self, session: &Session) -> Result<bool> {
        let html_file = self.html.as_deref().filter(|file| *file != Path::new(STDOUT_PATH));
        if let Some(file) = html_file {
            ensure_outside_store(file)?;
        }
        let report = workspace::compare_trees(&session.workspace, &self.a, &self.b)?;
        let render_page = || report.differences.to_html(&format!("A: {}, B: {}", self.a, self.b));
        if let Some(file) = html_file {
            fs_err::write(file, render_page()).map_err(Diagnostic::input)?;
        } else if self.html.is_some() {
            print_bytes(render_page().as_bytes())?;
            return Ok(report.identical);
        }
        session.print_report(&report, || {
            print_lines((!report.identical).then(|| format!("A: {}\nB: {}\n", self.a, self.b)))?;
            print_bytes(report.differences.to_text(console::colors_enabled()).as_bytes())?;
            print_lines(report.first_divergence.as_ref().map(format_divergence))
        })?;
        Ok(report.identical)
    }

    /// Returns whether the two closures are identical.
    fn print_closure_diff(&self, session: &Session) -> Result<bool> {
        let report = workspace::compare_closures(&session.workspace, &self.a, &self.b)?;
        let mut table = vec![["stage", "A", "B", ""].map(String::from)];
        table.extend(report.outputs.iter().map(format_closure_row));
        session.print_report(&report, || print_table(&table, &[1, 2]))?;
        Ok(report.outputs.iter().all(|row| row.same))
    }
}

fn format_closure_row(row: &ClosureRow) -> [String; 4] {
    let change = match (row.size_a, row.size_b) {
        (None, _) => "added".into(),
        (_, None) => "removed".into(),
        (Some(_), Some(_)) if row.same => "same".into(),
        (Some(a), Some(b)) => format!("differs, {}{}", if b < a { '-' } else { '+' }, format_size(a.abs_diff(b))),
    };
    let format_cell = |size: Option<u64>| size.map_or("-".into(), format_size);
    [row.name.to_string(), format_cell(row.size_a), format_cell(row.size_b), change]
}

fn format_divergence(Divergence { name, same_key }: &Divergence) -> String {
    let reason = match same_key {
        Some(true) => ": it had the same script and inputs, so it is not reproducible",
        Some(false) => ": its recipe or source changed",
        None => "",
    };
    format!("the first stage that diverged is {name}{reason}")
}
