use crate::{cli::session::Session, workspace};
use anyhow::Result;
use clap::Args;
use serde_json::Value;
use std::process::ExitCode;

#[derive(Args)]
#[command(after_help = "Example:\n  tcstore show pkgs/cross/aarch64/libc")]
pub struct Show {
    /// The attribute to describe
    attr: String,
}

impl Show {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report = workspace::show_attr(&session.workspace, &self.attr)?;
        session
            .print_report_lines(&report, report.fields.iter().flat_map(|(name, value)| format_field(name, value)))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn format_field(name: &str, value: &Value) -> Vec<String> {
    let format_scalar = |value: &Value| value.as_str().unwrap_or("(not yet)").to_owned();
    let nested_lines: Vec<String> = match value {
        Value::Array(items) => items.iter().map(format_scalar).collect(),
        Value::Object(pairs) => pairs.iter().map(|(key, value)| format!("{key}: {}", format_scalar(value))).collect(),
        Value::String(text) if text.contains('\n') => text.lines().map(String::from).collect(),
        _ => return vec![format!("{name}: {}", format_scalar(value))],
    };
    let heading = (!nested_lines.is_empty()).then(|| format!("{name}:"));
    heading.into_iter().chain(nested_lines.iter().map(|line| format!("  {line}"))).collect()
}
