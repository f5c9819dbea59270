//! When a lock applies, and what recipes read from it.

use super::fixtures::*;
use crate::support::Project;
use serde_json::{Value, json};

#[test]
fn a_missing_or_stale_lock_is_an_error_that_names_the_command() {
    let vendor = Vendor::new(&["a 1", "b 1"]);
    vendor.write_recipe("board");
    let assert_unusable = |expected: &str| {
        for attr in ["pkgs/cross/board/gcc", "t/downloads"] {
            vendor.run(&format!("realise --dry-run {attr}")).assert_exit(2, &[expected, "run `tcstore lock board`"]);
        }
        vendor.run("target show board").assert_success().assert_stdout(&["vendor-1"]);
        vendor.run("target list").assert_success().assert_stdout(&["board"]);
        vendor.run("list t/").assert_success().assert_stdout(&["t/downloads"]);
        vendor.run("list pkgs/cross/board/").assert_success().assert_stdout(&["pkgs/cross/board/gcc\n"]);
    };
    vendor.request_packages(&["a"]);
    assert_unusable("are not locked");
    vendor.run("lock board").assert_success().assert_stdout(&["wrote defs/targets/board.lock, with 3 packages"]);
    vendor.run("realise t/downloads").assert_success();

    vendor.request_packages(&["b", "a"]);
    assert_unusable("board.lock is stale, because `packages` has changed");
    vendor.run("lock board").assert_success().assert_stdout(&["added b 1\n"]);
    vendor.write_profile("packages = ['A', 'b', 'a']\ncpu = 'cortex-a53'");
    vendor.project.write(LOCK_FILE, format!("\u{feff}{}", vendor.project.read(LOCK_FILE).replace('\n', "\r\n")));
    vendor.run("realise t/downloads").assert_success();

    vendor.project.write(LOCK_FILE, "<<<<<<< HEAD\n");
    assert_unusable("board.lock:1:");
    assert_eq!(vendor.lock_and_list("board"), "a=1 b=1");
}

#[test]
fn recipes_get_each_package_with_its_file() {
    let vendor = Vendor::new(&["libx++1 1:2.0+b1; Source: x (1:2.0); Depends: libc6"]);
    vendor.request_packages(&["libx++1"]);
    vendor.write_recipe("board");
    vendor.run("lock board").assert_success();
    vendor.run("realise t/fields").assert_success();
    let fields: Value = serde_json::from_str(&vendor.project.read("result/fields.json")).unwrap();
    let expected = json!({
        "name": "libx++1",
        "version": "1:2.0+b1",
        "architecture": "arm64",
        "source": "x",
        "sha256": compute_sha256(b"libx++1"),
        "url": format!("{}/pool/libx%2B%2B1_2.0%2Bb1_arm64.deb", vendor.server.url),
        "purl": "pkg:deb/vendor/libx%2B%2B1@1:2.0%2Bb1?arch=arm64&distro=vendor-1",
        "is_base": false,
    });
    assert_eq!(fields["libx++1"], expected);
    assert_eq!(fields["libc6"]["is_base"], true);

    let file_name = "libx++1_2.0+b1_arm64.deb";
    vendor.project.write(&format!("www/pool/{file_name}"), "tampered");
    vendor.run("realise t/downloads").assert_exit(1, &["hash mismatch"]);
    vendor.project.write(&format!("www/pool/{file_name}"), "libx++1");
    vendor.run("realise t/downloads").assert_success();
    assert_eq!(vendor.project.read(&format!("result/{file_name}")), "libx++1");
}

#[test]
fn a_derived_profile_uses_the_lock_and_the_versions_of_its_base() {
    let vendor = Vendor::new(&["a 1", "b 1"]);
    vendor.request_packages(&["a", "b"]);
    vendor.run("lock board").assert_success();
    vendor.write_recipe("derived");
    vendor.project.write("defs/targets/derived.toml", "based_on = 'board'\ncpu = 'cortex-a72'");
    vendor.run("realise t/downloads").assert_success();

    vendor.publish_with_base(&["a 1", "a 2", "b 2", "c 1", "c 2"]);
    vendor.project.write("defs/targets/derived.toml", "based_on = 'board'\npackages = ['c']");
    vendor.run("realise t/downloads").assert_exit(2, &["run `tcstore lock derived`"]);
    assert_eq!(vendor.lock_and_list("derived"), "a=1 b=2 c=2");
    vendor.run("lock board").assert_success().assert_stdout(&["changed a 1 -> 2\n"]);
}

#[test]
fn a_lock_changes_only_with_its_packages_and_outlives_the_pool() {
    let vendor = Vendor::new(&[]);
    vendor.define_distribution(&format!("snapshot_url = '{}/{{snapshot}}'", vendor.server.url));
    let publish = |year: u32, packages: &[&str]| {
        vendor.publish("one", "arm64", &format!("Date: 1 Mar {year} 10:00:00 UTC\n"), packages);
        vendor.run("lock --json board").assert_success().parse_json()["locks"][0]["written"].take()
    };
    assert_eq!(publish(2021, &["libc6-dev 1", "other 1"]), true);
    assert_eq!(publish(2022, &["other 2", "libc6-dev 1"]), false);
    assert_eq!(publish(2023, &["libc6-dev 2"]), true);

    vendor.project.run_shell("mkdir www/20230302T000000Z; mv www/pool www/20230302T000000Z").assert_success();
    vendor.write_recipe("board");
    vendor.run("realise t/downloads").assert_success();
}

#[test]
fn a_password_reaches_only_its_repository() {
    let vendor = Vendor::new(&[]);
    vendor.publish("paid", "arm64", "", &["paid 1"]);
    let url = vendor.server.url.replace("//", "//me:hunter2@");
    vendor.write_profile(&format!(
        "packages = ['paid']\nrepositories = [{{ url = '{url}/private', suite = 'paid', key = '//toolchain/vendor.asc' }}]"
    ));
    vendor.write_recipe("board");
    vendor.project.write("defs/u.star", "x = files('x', {'profile.json': json.encode(profile('board'))})");
    for line in ["lock board", "target show --json board", "realise t/downloads t/fields u/x", "show t/downloads"] {
        let run = vendor.run(line).assert_success();
        assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
    }
    vendor.project.run_shell(&format!("grep -rl hunter2 store {LOCK_FILE}")).assert_exit(1, &[]);
    vendor.run("export --sources t/downloads -o sources.tar").assert_success();
    vendor
        .project
        .run_shell("tar -tf sources.tar | grep board.lock; ! tar -xOf sources.tar | grep -a hunter2")
        .assert_success();
}

#[test]
fn each_builtin_profile_with_a_distribution_has_a_current_lock() {
    let project = Project::new();
    let profiles = project.run("target list --json").assert_success().parse_json();
    let profiles = profiles.as_array().unwrap().iter().filter(|profile| !profile["settings"]["distribution"].is_null());
    let names: Vec<_> = profiles.map(|profile| &profile["name"]).collect();
    assert!(names.len() >= 3, "{names:?}");
    project
        .write_recipe(&format!("x = merge('x', [(n, p.file) for n in {} for p in locked_packages(n)])", json!(names)));
    project.run("realise --dry-run t/x").assert_success().assert_stdout(&["libstdc++6_", "_armhf.deb"]);
    project.run("lock aarch64").assert_exit(2, &["has no `distribution`"]);
}
