//! Renders a report as a self-contained HTML page.

use super::common::LineKind;
use crate::diff::{
    escape,
    report::{FileDifference, Finding, Report},
};

const MAX_FILES: usize = 1000;
const STYLESHEET: &str = include_str!("page.css");

impl Report {
    /// Returns a complete document, without scripts or links.
    pub fn to_html(&self, title: &str) -> String {
        let title = escape_html(&escape::escape_name(title.as_bytes()));
        let summary = self.format_summary();
        let causes: String = self.format_cause_counts().map(|cause| render_element("li", "cause", &cause)).collect();
        let (files, omitted_files) = self.select_files(MAX_FILES);
        let files: String = files.into_iter().map(render_file).collect();
        let omitted_files = render_note(omitted_files);
        format!(
            r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{STYLESHEET}</style>
</head>
<body>
<h1>{title}</h1>
<p>{summary}</p>
<ul>{causes}</ul>
{files}{omitted_files}
</body>
</html>
"#
        )
    }
}

fn render_file(file: &FileDifference) -> String {
    let path = render_element("summary", "path", &file.path);
    let findings: String = file.findings.iter().map(render_finding).collect();
    format!("<details open>{path}\n{findings}{}</details>\n", render_note(file.format_omitted_findings()))
}

fn render_finding(finding: &Finding) -> String {
    let scope = render_element("span", "scope", &finding.format_scope_prefix());
    let class = if finding.cause.is_recognised() { "cause" } else { "other" };
    let label = render_element("span", class, &finding.format_label());
    let mut html = format!("<p>{scope}{label}{}</p>\n", escape_html(&finding.format_detail_suffix()));
    let lines: String = finding
        .format_lines()
        .map(|(kind, line)| {
            let class = match kind {
                LineKind::Removed => "removed",
                LineKind::Added => "added",
                LineKind::Context => "context",
                LineKind::Note => "note",
            };
            render_element("span", class, &line)
        })
        .collect();
    if !lines.is_empty() {
        html += &format!("<pre>{lines}</pre>\n");
    }
    html
}

fn render_note(note: Option<String>) -> String {
    note.map_or_default(|note| render_element("p", "note", &note))
}

fn render_element(tag: &str, class: &str, content: &str) -> String {
    format!(r#"<{tag} class="{class}">{}</{tag}>"#, escape_html(content))
}

/// Escapes `text` for use as element content. Report data is never written into an attribute.
fn escape_html(text: &str) -> String {
    html_escape::encode_text(text).into()
}
