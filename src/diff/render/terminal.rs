//! Renders a report as text for a terminal.

use super::common::LineKind;
use crate::diff::report::Report;

const MAX_FILES: usize = 50;

const PLAIN: &str = "0";
const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";

impl Report {
    /// Returns the findings followed by a summary, with a trailing newline.
    pub fn to_text(&self, color: bool) -> String {
        let apply_style = |style: &str, text: &str| {
            if color { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
        };
        let mut lines = Vec::new();
        let (files, omitted_files) = self.select_files(MAX_FILES);
        for file in files {
            lines.push(apply_style(BOLD, &file.path));
            for finding in &file.findings {
                let style = if finding.cause.is_recognised() { YELLOW } else { PLAIN };
                let label = apply_style(style, &finding.format_label());
                lines.push(format!("  {}{label}{}", finding.format_scope_prefix(), finding.format_detail_suffix()));
                lines.extend(finding.format_lines().map(|(kind, text)| {
                    let style = match kind {
                        LineKind::Removed => RED,
                        LineKind::Added => GREEN,
                        LineKind::Context => PLAIN,
                        LineKind::Note => DIM,
                    };
                    format!("    {}", apply_style(style, &text))
                }));
            }
            lines.extend(file.format_omitted_findings().map(|note| format!("  {}", apply_style(DIM, &note))));
            lines.push(String::new());
        }
        lines.extend(omitted_files.map(|note| apply_style(DIM, &note)));
        lines.push(apply_style(BOLD, &self.format_summary()));
        lines.extend(self.format_cause_counts().map(|cause| format!("  {cause}")));
        lines.join("\n") + "\n"
    }
}
