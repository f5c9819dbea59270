//! Matches a log against the known failures of `defs/failures.toml`.

use super::owner::OwnerFinder;
use crate::{defs::Defs, model::strip_control_characters};
use anyhow::{Context, Result};
use regex::bytes::{Captures, RegexBuilder};
use serde::Deserialize;

const PATTERNS_FILE: &str = "//failures.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PatternsFile {
    #[serde(default)]
    failure: Vec<KnownFailure>,
}

/// The header of `failures.toml` documents the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownFailure {
    patterns: Vec<String>,
    cause: String,
    remedy: String,
    #[serde(default)]
    owners: Vec<String>,
    #[serde(rename = "lacking")]
    missing_file: Option<String>,
    #[serde(rename = "faulty")]
    defective_file: Option<String>,
    #[serde(default)]
    in_profile: bool,
}

/// Explains the first line that matches a pattern, because later errors tend to be its consequences.
pub fn explain_log(defs: &Defs, owners: &OwnerFinder, lines: &[&str]) -> Result<Vec<String>> {
    let file: PatternsFile = defs.read_toml(PATTERNS_FILE)?;
    let mut patterns = Vec::new();
    for failure in &file.failure {
        for pattern in &failure.patterns {
            let regex = RegexBuilder::new(pattern).unicode(false).build();
            patterns.push((regex.with_context(|| format!("{PATTERNS_FILE} has an invalid pattern"))?, failure));
        }
    }
    for line in lines.iter().map(|line| strip_control_characters(line)) {
        for (regex, failure) in &patterns {
            if let Some(captures) = regex.captures(line.as_bytes()) {
                let explanation = explain_match(failure, &captures, owners)?;
                return Ok(explanation.iter().map(|line| strip_control_characters(line)).collect());
            }
        }
    }
    Ok(Vec::new())
}

fn explain_match(failure: &KnownFailure, captures: &Captures, owners: &OwnerFinder) -> Result<Vec<String>> {
    let expand_template = |template: &String| {
        let mut text = Vec::new();
        captures.expand(template.as_bytes(), &mut text);
        String::from_utf8_lossy_owned(text)
    };
    let mut lines = vec![format!("likely cause: {}", expand_template(&failure.cause))];
    if let Some(file) = failure.missing_file.as_ref().map(expand_template) {
        lines.push(match owners.find_input_file(&file)? {
            Some(path) => format!("inputs: {file} is at {}, outside the compiler's search path", path.display()),
            None => format!("inputs: there is no {file} in /tools, /host or /target"),
        });
    }
    let owner = match failure.defective_file.as_ref().map(expand_template) {
        Some(path) => owners.find_producer(path.as_ref())?,
        None if failure.in_profile => owners.describe_profile(),
        None => owners.find_toolchain_stage(&failure.owners),
    };
    lines.extend(owner.map(|owner| format!("owner: {owner}")));
    lines.push(format!("remedy: {}", expand_template(&failure.remedy)));
    Ok(lines)
}
