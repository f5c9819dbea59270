//! Which packages a lock contains.

use super::fixtures::*;

#[track_caller]
fn assert_selection(vendor: &Vendor, requested: &[&str], expected: &str) {
    vendor.request_packages(requested);
    assert_eq!(vendor.lock_and_list("board"), expected, "{requested:?}");
}

#[test]
fn dependencies_follow_versions_alternatives_and_provides() {
    let vendor = Vendor::new(&[
        "app-dev 1; Pre-Depends: early; Depends: libc6, absent | second | third,\n old (<< 2), abi (>= 2), any:any; Recommends: third",
        "early 1:0.1; Depends: app-dev",
        "early 9",
        "second 1",
        "third 1",
        "old 1.9",
        "old 2~rc1",
        "old 2",
        "a-unversioned 1; Provides: abi",
        "b-outdated 5; Provides: abi (= 1)",
        "c-current 1; Provides: other, abi (= 2)",
        "any 1; Multi-Arch: same",
        "old 1.99; Architecture: riscv64",
    ]);
    assert_selection(&vendor, &["app-dev"], "any=1 app-dev=1 c-current=1 early=1:0.1 old=2~rc1 second=1");
    assert_selection(
        &vendor,
        &["app-dev", "third", "old=1.9", "-early"],
        "any=1 app-dev=1 c-current=1 old=1.9 third=1",
    );
    assert_selection(&vendor, &[" Other "], "c-current=1");
}

#[test]
fn tools_are_left_out_and_headers_are_kept() {
    let vendor = Vendor::new(&[
        "app-dev 1; Depends: generator, python3:any, shell, dpkg-dev, proto-dev, protocols, kept-data, loader:amd64",
        "generator 1; Multi-Arch: foreign; Section: libdevel; Depends: libgenerator",
        "libgenerator 1",
        "python3 1; Multi-Arch: allowed",
        "shell 1; Essential: yes",
        "dpkg-dev 1; Multi-Arch: foreign; Architecture: all",
        "proto-dev 1; Multi-Arch: foreign; Architecture: all; Section: x11",
        "protocols 1; Multi-Arch: foreign; Architecture: all; Section: contrib/libdevel",
        "kept-data 1; Multi-Arch: foreign",
    ]);
    assert_selection(&vendor, &["app-dev"], "app-dev=1 kept-data=1 proto-dev=1 protocols=1");
    assert_selection(&vendor, &["generator"], "generator=1 libgenerator=1");
}

#[test]
fn a_choice_that_leads_to_a_conflict_is_revised() {
    let vendor = Vendor::new(&[
        "app 2; Depends: library (>= 2)",
        "app 1; Depends: library, openssl-flavour | gnutls-flavour",
        "plugin 1; Depends: library (<< 2); Breaks: openssl-flavour (<< 2)",
        "library 1",
        "library 2",
        "openssl-flavour 1; Provides: flavour; Conflicts: flavour",
        "gnutls-flavour 1; Provides: flavour; Conflicts: flavour",
    ]);
    assert_selection(&vendor, &["app"], "app=2 library=2");
    assert_selection(&vendor, &["app", "plugin"], "app=1 gnutls-flavour=1 library=1 plugin=1");
}

#[test]
fn unrelated_choices_are_not_retried() {
    let names: Vec<_> = (0..40).map(|index| format!("a{index}")).collect();
    let mut packages: Vec<_> = names.iter().flat_map(|name| [format!("{name} 1"), format!("{name} 2")]).collect();
    packages.push(format!("app 1; Depends: {}, absent", names.join(", ")));
    let vendor = Vendor::new(&Vec::from_iter(packages.iter().map(String::as_str)));
    vendor.request_packages(&["app"]);
    vendor.run("lock board").assert_exit(2, &["app 1 depends on `absent`, which no repository has"]);
}

#[test]
fn the_number_of_packages_is_limited() {
    let packages: Vec<_> = (0..4100).map(|index| format!("a{index} 1; Depends: a{}", index + 1)).collect();
    let vendor = Vendor::new(&Vec::from_iter(packages.iter().map(String::as_str)));
    vendor.request_packages(&["a0"]);
    vendor.run("lock board").assert_exit(2, &["the limit of 4000 packages"]);
}

#[test]
fn an_unsatisfiable_request_is_explained() {
    let vendor = Vendor::new(&[
        "libssl-dev 1; Depends: libssl",
        "libssl 1; Depends: libc6 (>= 2)",
        "left 1; Provides: side; Conflicts: right",
        "right 1; Provides: side",
        "malformed 1; Depends: a (1)",
        "escaping 1; Filename: ../secret.deb",
        "unhashed 1; SHA256: 0",
    ]);
    for (requested, code, expected) in [
        (&["libsll-dev"][..], 2, "did you mean `libssl-dev`?"),
        (
            &["libssl-dev"],
            2,
            "libssl-dev 1 -> libssl 1 depends on `libc6 (>= 2)`, but the repositories have only libc6 1",
        ),
        (&["left=2"], 2, "`left=2` is requested, but the repositories have only left 1"),
        (&["left", "right"], 2, "right 1 conflicts with left 1"),
        (&["side"], 2, "name one of its providers: left, right"),
        (&["malformed"], 1, "invalid relationship \"a (1)\""),
        (&["escaping"], 1, "invalid `Filename`"),
        (&["unhashed"], 1, "no valid `SHA256`"),
    ] {
        vendor.request_packages(requested);
        vendor.run("lock board").assert_exit(code, &["board.toml", expected]);
        assert!(!vendor.project.path(LOCK_FILE).exists());
    }
}

#[test]
fn a_profile_adds_repositories() {
    let vendor = Vendor::new(&["updated 1", "backported 1"]);
    vendor.publish("updates", "arm64", "", &["updated 2"]);
    vendor.publish("backports", "arm64", "NotAutomatic: yes\n", &["backported 2"]);
    vendor.write_release("www/flat", "Packages", "arm64", "", &["flat 1; Depends: backported (>= 2)"]);
    vendor.sign_release("www/flat", "");
    vendor.project.write("defs/targets/key.gpg", vendor.signer.run_gpg("--export"));
    let repositories = ["updates", "backports", "flat/"]
        .map(|suite| format!("[[repositories]]\nurl = '{}/'\nsuite = '{suite}'\nkey = 'key.gpg'\n", vendor.server.url))
        .concat();
    vendor.write_profile(&format!("packages = ['updated', 'backported']\n{repositories}"));
    assert_eq!(vendor.lock_and_list("board"), "backported=1 updated=2");
    vendor.write_profile(&format!("packages = ['flat']\n{repositories}"));
    assert_eq!(vendor.lock_and_list("board"), "backported=2 flat=1");

    vendor.write_profile(&format!(
        "{repositories}[[repositories]]\nurl = '{}'\nsuite = 'one'\nkey = 'key.gpg'\ncomponents = ['mian']",
        vendor.server.url
    ));
    vendor.run("lock board").assert_exit(1, &["no component `mian` for arm64", "[\"main\"]"]);
}
