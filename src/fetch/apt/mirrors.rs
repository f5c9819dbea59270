//! Finds Debian's archive among the machine's apt sources.

use crate::fetch::child_process::kill_on_parent_exit;
use std::process::Command;

/// The `Origin` field of the Release files in Debian's archive. Mirrors copy those files verbatim.
pub const DEBIAN_ORIGIN: &str = "Debian";

/// Used only to choose which sources to probe when apt has not downloaded their Release files.
const DEBIAN_SUITES: [&str; 12] = [
    "buster",
    "bullseye",
    "bookworm",
    "trixie",
    "forky",
    "duke",
    "sid",
    "oldoldstable",
    "oldstable",
    "stable",
    "testing",
    "unstable",
];

/// One record of `apt-get indextargets`.
pub(crate) struct IndexTarget {
    uri: String,
    suite: String,
    origin: String,
    label: String,
}

/// Whether the machine's apt has a source that is, or may be, Debian's archive.
pub fn has_apt_mirror() -> bool {
    !list_mirrors().is_empty()
}

/// Returns the URIs whose Release file identifies Debian's archive, followed by those that have no downloaded Release
/// file but use a Debian suite name. Vendors use those names too, so the caller must check the origin after updating.
pub fn list_mirrors() -> Vec<String> {
    // With release information, apt lists only the targets that it has downloaded.
    let downloaded = list_index_targets(&[]);
    let configured = list_index_targets(&["--no-release-info"]);
    // The security archive has the same origin, but neither the suites nor the pool of the main one.
    let confirmed =
        downloaded.iter().filter(|target| target.origin == DEBIAN_ORIGIN && target.label != "Debian-Security");
    let unconfirmed = configured
        .iter()
        .filter(|target| DEBIAN_SUITES.contains(&target.suite.as_str()))
        .filter(|target| !downloaded.iter().any(|known| known.uri == target.uri && known.suite == target.suite));
    let mut mirrors = Vec::new();
    for target in confirmed.chain(unconfirmed) {
        if !mirrors.contains(&target.uri) {
            mirrors.push(target.uri.clone());
        }
    }
    mirrors
}

/// Lists the targets of the component `main`. The list is empty if apt is not installed.
fn list_index_targets(options: &[&str]) -> Vec<IndexTarget> {
    let mut command = Command::new("apt-get");
    command.args(["indextargets", "--format", "$(COMPONENT)\t$(REPO_URI)\t$(RELEASE)\t$(ORIGIN)\t$(LABEL)"]);
    command.args(options);
    let stdout = kill_on_parent_exit(&mut command).output().map_or_default(|output| output.stdout);
    String::from_utf8_lossy(&stdout).lines().filter_map(parse_index_target).collect()
}

pub(crate) fn parse_index_target(line: &str) -> Option<IndexTarget> {
    let fields: Vec<_> = line.split('\t').collect();
    let ["main", uri, suite, origin, label] = fields[..] else { return None };
    Some(IndexTarget { uri: uri.into(), suite: suite.into(), origin: origin.into(), label: label.into() })
}
