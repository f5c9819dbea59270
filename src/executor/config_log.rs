//! Finds the failed check in Autoconf's `config.log`.
//!
//! `configure` prints only that a check failed. The command and its output are in the log.

use crate::model::limits::MAX_TEXT_FILE_BYTES;
use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

const MAX_SEARCH_DEPTH: usize = 16;
const MAX_OUTPUT_LINES: usize = 12;

/// The check that made a `configure` script exit.
#[derive(Debug)]
pub struct FailedCheck {
    /// The path of `config.log` in the sandbox.
    pub path: PathBuf,
    /// The first line of the error message, which is also in the build log.
    pub error: String,
    pub command: String,
    pub output: Vec<String>,
}

/// Searches `build_directory`, which was mounted at `/build`. Symlinks are not followed.
pub(super) fn find_failed_checks(build_directory: &Path) -> Vec<FailedCheck> {
    let entries = WalkDir::new(build_directory).max_depth(MAX_SEARCH_DEPTH).into_iter().flatten();
    let logs = entries.filter(|entry| entry.file_name() == "config.log" && entry.file_type().is_file());
    let read_check = |entry: walkdir::DirEntry| {
        let mut bytes = Vec::new();
        File::open(entry.path()).ok()?.take(MAX_TEXT_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        let sandbox_path = Path::new("/build").join(entry.path().strip_prefix(build_directory).ok()?);
        parse_config_log(sandbox_path, &String::from_utf8_lossy(&bytes))
    };
    let mut checks: Vec<_> = logs.filter_map(read_check).collect();
    checks.sort_by(|left, right| left.path.cmp(&right.path));
    checks
}

/// Returns the text after `configure:LINE: `. Other lines are program output or test sources.
fn parse_message(line: &str) -> Option<&str> {
    let (line_number, message) = line.strip_prefix("configure:")?.split_once(": ")?;
    line_number.parse::<u32>().is_ok().then_some(message)
}

pub(crate) fn parse_config_log(path: PathBuf, log: &str) -> Option<FailedCheck> {
    let lines: Vec<_> = log.lines().collect();
    let find_last_before = |end: usize, predicate: fn(&str) -> bool| {
        lines[..end].iter().rposition(|line| parse_message(line).is_some_and(predicate))
    };
    let error_index = find_last_before(lines.len(), |text| text.starts_with("error: "))?;
    // Only the last check counts, because earlier checks fail in a successful run too.
    let check_index = find_last_before(error_index, |text| text.starts_with("checking "))?;
    let status_index = find_last_before(error_index, |text| text.starts_with("$? = ") && text != "$? = 0")
        .filter(|&index| index > check_index)?;
    let command_index = find_last_before(status_index, |_| true)?;
    Some(FailedCheck {
        path,
        error: parse_message(lines[error_index])?.into(),
        command: parse_message(lines[command_index])?.trim_end_matches(" >&5").into(),
        output: lines[command_index + 1..status_index].iter().take(MAX_OUTPUT_LINES).map(|&line| line.into()).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    const FATAL: &str = "configure:7: checking for cc
configure:8: cc -c x.c >&5
cc: not found
configure:9: $? = 127
configure:10: error: no compiler
";

    fn generate_logs() -> impl Strategy<Value = String> {
        let line = "(configure:[0-9]{0,11}: ?)?(checking |error: |\\$\\? = [01]|)\\PC{0,3}\r?\n";
        prop::collection::vec(line, 0..40).prop_map(|lines| lines.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_failed_check_contains_only_text_from_the_log(log in generate_logs()) {
            if let Some(check) = parse_config_log(PathBuf::new(), &log) {
                assert!(check.output.iter().chain([&check.error, &check.command]).all(|text| log.contains(text)));
            }
        }

        #[test]
        fn earlier_checks_do_not_change_the_result(log in generate_logs()) {
            let check = parse_config_log(PathBuf::new(), &(log + FATAL)).unwrap();
            assert_eq!([check.command, check.output.concat(), check.error], ["cc -c x.c", "cc: not found", "error: no compiler"]);
        }
    }
}
