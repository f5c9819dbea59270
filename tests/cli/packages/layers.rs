//! The seed's layers.

use super::fixtures::*;
use crate::support::Run;

const LOCK_PATH: &str = "defs/seed/locks/mine.txt";

/// The loopback repository replaces Debian 12's. `t/x` has the file of each package of the layer `mine`.
fn create_vendor() -> Vendor {
    let vendor = Vendor::new(&[]);
    let packages = [
        "tool 1; Depends: bash, helper:any, dpkg, manual",
        "helper 1; Multi-Arch: allowed",
        "dpkg 1; Depends: archiver",
        "archiver 1",
        "manual 1",
        "bash 1",
    ];
    vendor.publish("one", "amd64", "", &packages);
    vendor.project.write(
        "defs/toolchain/distributions.toml",
        "[[debian-12.repositories]]\nurl = 'file:///canonical'\nsuite = 'one'\nkey = 'vendor.asc'\nuse_debian_mirrors = true",
    );
    vendor.project.write_recipe(
        "load('//seed.star', 'packages')\nx = merge('x', [debian_file(**p) for p in packages('mine').values()])",
    );
    vendor
}

fn run_with_mirror(vendor: &Vendor, line: &str) -> Run {
    vendor.run_with_env(line, &[("PATH", "/nonexistent"), ("TCSTORE_DEBIAN_MIRRORS", &vendor.server.url)])
}

#[test]
fn a_user_can_add_a_layer() {
    let vendor = create_vendor();
    let run = |line: &str| run_with_mirror(&vendor, line);
    run("lock --layer mine").assert_exit(2, &["add the line `mine PACKAGE...` to defs/seed/layers.txt"]);
    vendor.project.write("defs/seed/layers.txt", "\u{feff}# Ours.\r\n\r\nmine\tTool  -manual # why\r\n");
    run("realise t/x").assert_exit(2, &["layers.txt:3", "is not locked; run `tcstore lock --layer mine`"]);
    run("lock --layer mine").assert_success();
    run("realise t/x").assert_success();
    let expected = ["archiver_1_amd64.deb", "helper_1_amd64.deb", "tool_1_amd64.deb"];
    assert_eq!(vendor.project.list_names("result"), expected);
    assert!(vendor.project.read(LOCK_PATH).contains("\none 20200102T000000Z\n"));

    vendor.project.write("defs/seed/layers.txt", "mine tool -*");
    run("realise t/x").assert_exit(2, &["is stale; run `tcstore lock --layer mine`"]);
    run("lock --layer mine").assert_success().assert_stdout(&["removed helper\n", "with 1 package\n"]);

    for (line, expected) in
        [("mine tool:amd64", "has an architecture"), ("mine bash", "no package that `default` lacks")]
    {
        vendor.project.write("defs/seed/layers.txt", line);
        run("lock --layer mine").assert_exit(2, &["layers.txt:1", expected]);
    }
}

#[test]
fn a_lock_in_the_released_format_needs_no_line() {
    let vendor = create_vendor();
    let header = "# Written by relock.sh. Suite and snapshot, then: package, SHA-256, file.\none 20200102T000000Z\n";
    vendor.project.write(LOCK_PATH, format!("{header}tool {} pool/tool_1_amd64.deb\n", compute_sha256(b"tool")));
    run_with_mirror(&vendor, "realise t/x").assert_success();
    assert_eq!(vendor.project.read("result/tool_1_amd64.deb"), "tool");
    vendor.project.write(LOCK_PATH, format!("{header}tool pool/tool_1_amd64.deb\n"));
    run_with_mirror(&vendor, "realise t/x").assert_exit(2, &["mine.txt:3: expected a package, a SHA-256 and a path"]);
}
