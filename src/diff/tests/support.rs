//! Creates the directories to compare, and asserts on reports.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use crate::diff::{Cause, Report, compare_paths};

/// Two directories to compare, each with its own working directory.
pub struct Fixture(tempfile::TempDir);

impl Fixture {
    pub fn new() -> Self {
        let fixture = Self(tempfile::tempdir().unwrap());
        for directory in ["a", "b", "a.work", "b.work"] {
            fs_err::create_dir(fixture.path(directory)).unwrap();
        }
        fixture
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write_file(self, name: impl AsRef<Path>, contents: [impl AsRef<[u8]>; 2]) -> Self {
        for (side, bytes) in ["a", "b"].into_iter().zip(contents) {
            fs_err::write(self.path(side).join(&name), bytes).unwrap();
        }
        self
    }

    /// Runs `script` in each working directory, with `$out` set to the side's directory and `$v` to its entry in `values`.
    pub fn run_script(self, values: [&str; 2], script: &str) -> Self {
        for (side, value) in ["a", "b"].into_iter().zip(values) {
            let output = Command::new("sh")
                .args(["-euc", script])
                .current_dir(self.path(format!("{side}.work")))
                .env("out", self.path(side))
                .env("v", value)
                .output()
                .unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
        self
    }

    pub fn compare_sides(&self) -> Report {
        compare_paths(&self.path("a"), &self.path("b")).unwrap()
    }
}

pub fn compare_script_outputs(values: [&str; 2], script: &str) -> Report {
    Fixture::new().run_script(values, script).compare_sides()
}

pub fn compare_file_contents(contents: [impl AsRef<[u8]>; 2]) -> Report {
    Fixture::new().write_file("f", contents).compare_sides()
}

/// Asserts the location and cause of every finding other than `Cause::Consequence`.
#[track_caller]
pub fn assert_findings(report: &Report, expected: &[(&str, Cause)]) {
    let mut actual = Vec::new();
    for file in &report.files {
        for finding in file.findings.iter().filter(|finding| finding.cause != Cause::Consequence) {
            let scopes = finding.scopes.iter().map(|scope| format!(" > {scope}"));
            actual.push((file.path.clone() + &scopes.collect::<String>(), finding.cause));
        }
    }
    let actual: Vec<_> = actual.iter().map(|(location, cause)| (location.as_str(), *cause)).collect();
    assert_eq!(actual, expected, "\n{}", report.to_text(false));
}

#[track_caller]
pub fn assert_text_contains(report: &Report, expected: &str) {
    let text = report.to_text(false);
    assert!(text.contains(expected), "no {expected:?} in:\n{text}");
}

/// Returns deterministic pseudorandom bytes.
pub fn generate_random_bytes(seed: u64, length: usize) -> Vec<u8> {
    let advance_state = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1));
    let states = std::iter::successors(Some(seed), advance_state);
    states.skip(2).take(length).map(|state| (state >> 56) as u8).collect()
}
