//! Debian's own archive, through the machine's apt and through mirrors.

use super::fixtures::*;
use crate::support::Project;

/// Replaces apt's entire configuration with one whose only source is `url`, and returns the value of `APT_CONFIG`.
fn configure_apt(vendor: &Vendor, url: &str) -> String {
    let root = vendor.format_path("apt");
    vendor.project.write("apt/etc/apt/sources.list", format!("deb {url} stable main\n")).write("apt/status", "");
    vendor.project.write("apt/apt.conf", format!("Dir \"{root}\";\nDir::State::status \"{root}/status\";\n"));
    let directories = "apt/var/{lib/apt/lists,cache/apt/archives}/partial apt/etc/apt/{apt.conf,sources.list}.d";
    vendor.project.run_shell(&format!("mkdir -p {directories}")).assert_success();
    format!("{root}/apt.conf")
}

#[test]
fn indexes_and_foreign_packages_come_from_the_mirror_which_the_lock_does_not_name() {
    let vendor = Vendor::new(&["a 1+b1"]);
    vendor.define_distribution("use_debian_mirrors = true");
    let path = "defs/toolchain/distributions.toml";
    vendor.project.write(path, vendor.project.read(path).replace(&vendor.server.url, "file:///canonical"));
    vendor.request_packages(&["a"]);
    vendor.write_recipe("board");
    vendor.run("lock board").assert_exit(1, &["no Debian mirror is configured", "TCSTORE_DEBIAN_MIRRORS"]);

    let apt_config = configure_apt(&vendor, &format!("{}/private", vendor.server.url.replace("//", "//me:hunter2@")));
    let variables = [("APT_CONFIG", &*apt_config), ("TCSTORE_DEBIAN_MIRRORS", &vendor.server.url)];
    for line in ["lock board", "realise t/downloads"] {
        let run = vendor.run_with_env(line, &variables).assert_success();
        assert!(!run.stderr.contains("hunter2"), "{run:?}");
    }
    assert_eq!(vendor.project.read("result/a_1+b1_arm64.deb"), "a");
    let has_apt = std::path::Path::new("/usr/bin/apt-get").exists();
    let requests = vendor.server.requests();
    assert!(requests.iter().all(|request| request.contains("/private/") == has_apt), "{requests:#?}");

    let lock = vendor.project.read(LOCK_FILE);
    assert!(lock.contains("file:///canonical one main") && !lock.contains("127.0.0.1"), "{lock}");
    let mirrors = format!("{0}/missing {0}", vendor.server.url);
    let without_apt = [("PATH", "/nonexistent"), ("TCSTORE_DEBIAN_MIRRORS", &mirrors)];
    vendor.run_with_env("lock board", &without_apt).assert_success().assert_stdout(&["kept "]);
}

#[test]
fn the_embedded_keys_do_not_accept_another_signer() {
    let vendor = Vendor::new(&[]);
    vendor.publish("bookworm", "arm64", "", &["libc6-dev 1"]);
    let variables = [("PATH", "/nonexistent"), ("TCSTORE_DEBIAN_MIRRORS", &vendor.server.url)];
    vendor.run_with_env("lock aarch64-debian12", &variables).assert_exit(1, &["not in @tcstore//toolchain/keys/"]);
}

/// Uses Debian's archive, from the same sources as the seed.
#[test]
fn a_builtin_profile_is_locked_into_a_new_defs_directory() {
    let project = Project::new();
    project.run_in_shared_store("downloads", "lock aarch64-debian12");
    let lock = project.read("defs/targets/aarch64-debian12.lock");
    for name in ["libc6", "libgcc-s1", "libstdc++6", "linux-libc-dev"] {
        assert!(lock.contains(&format!("name = \"{name}\"\n")), "{lock}");
    }
    assert!(!lock.contains("libc-dev-bin"), "{lock}");
}
