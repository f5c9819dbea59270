//! Downloads through apt, whose entire configuration is replaced by one that names a loopback mirror.

use super::fixtures::*;
use crate::support::{Project, count_processes, http::*, wait_until};
use nix::sys::signal::Signal;
use sha2::{Digest, Sha256};
use std::{os::unix::fs::PermissionsExt, process::Command};

/// Version 1 has the pinned files. The newer version 2, and the `.dsc` of each, are listed but missing from the pool.
fn format_index(name: &str) -> String {
    let format_paragraph = |version: u32| match name {
        "Packages" => format!(
            "Package: p\nVersion: 1:{version}+b1\nArchitecture: amd64\nFilename: pool/p_{version}+b1_amd64.deb\nSize: 3\nSHA256: {SHA256}\n\n"
        ),
        _ => format!(
            "Package: p\nBinary: p\nVersion: {version}-1\nDirectory: pool\nChecksums-Sha256:\n {SHA256} 3 p_{version}-1.dsc\n \
             {SHA256} 3 p_{version}.orig.tar.gz\n {SHA256} 3 p_{version}-1.debian.tar.xz\n\n"
        ),
    };
    [1, 2].map(format_paragraph).concat()
}

fn format_release(origin: &str) -> String {
    let mut release = format!(
        "Origin: {origin}\nLabel: {origin}\nSuite: stable\nCodename: bookworm\nDate: Wed, 01 Jan 2020 00:00:00 UTC\n\
         Architectures: amd64\nComponents: main\nSHA256:\n"
    );
    for (directory, name) in [("binary-amd64", "Packages"), ("source", "Sources")] {
        let index = format_index(name);
        release += &format!(" {} {} main/{directory}/{name}\n", hex::encode(Sha256::digest(&index)), index.len());
    }
    release
}

/// Serves a vendor's repository under `/vendor/`, and Debian's under any other prefix.
fn start_repositories() -> Server {
    Server::start(|head, _, stream| {
        let path = get_request_path(head);
        let content = match path.rsplit('/').next().unwrap().to_lowercase().as_str() {
            "release" => format_release(if path.starts_with("/vendor/") { "Vendor" } else { "Debian" }),
            "packages" => format_index("Packages"),
            "sources" => format_index("Sources"),
            "p_1%2bb1_amd64.deb" | "p_1.orig.tar.gz" | "p_1-1.debian.tar.xz" => "abc".into(),
            _ => return send_response(stream, 404, b""),
        };
        send_response(stream, 200, content.as_bytes());
    })
}

fn is_apt_installed() -> bool {
    Command::new("apt-get").arg("--version").output().is_ok()
}

fn define_debian_file(project: &Project, file_name: &str) {
    project.write_recipe(&format!(
        "x = debian_file(suite = 'bookworm', package = 'p', path = 'pool/{file_name}', sha256 = '{SHA256}', snapshot = '2020')"
    ));
}

/// Downloads `file_name` with apt sources at `prefixes`, and returns the paths requested by tcstore's run.
/// With `has_lists`, the machine has run `apt-get update`.
fn list_download_requests(prefixes: &[&str], has_lists: bool, file_name: &str) -> Vec<String> {
    let server = start_repositories();
    let project = Project::new();
    define_debian_file(&project, file_name);
    let base_url = add_password(&server.url);
    let sources: String = prefixes
        .iter()
        .map(|prefix| format!("deb [arch=amd64 trusted=yes] {base_url}/{prefix} stable main\n"))
        .collect();
    let root = project.path("apt").display().to_string();
    project.write("apt/etc/apt/sources.list", sources).write("apt/status", "");
    project.write(
        "apt/apt.conf",
        format!("Dir \"{root}\";\nDir::State::status \"{root}/status\";\nAPT::Sandbox::User root;\n"),
    );
    project.run_shell("mkdir -p apt/var/{lib/apt/lists,cache/apt/archives}/partial apt/etc/apt/{apt.conf,sources.list,preferences}.d").assert_success();
    if has_lists && is_apt_installed() {
        project.run_shell("APT_CONFIG=$PWD/apt/apt.conf apt-get update").assert_success();
    }
    let setup_count = server.requests().len();
    let variables =
        [("APT_CONFIG", &*format!("{root}/apt.conf")), ("TCSTORE_DEBIAN_MIRRORS", &format!("{}/fallback", server.url))];
    assert_password_is_hidden(&project, &run_with_env(&project, "realise t/x", &variables).assert_success());
    server.requests()[setup_count..].iter().map(|line| get_request_path(line).to_lowercase()).collect()
}

/// Asserts that exactly one file was requested from a pool. Without apt, it always comes from the fallback mirror.
#[track_caller]
fn assert_pool_request(paths: &[String], prefix: &str, file_name: &str) {
    let prefix = if is_apt_installed() { prefix } else { "fallback" };
    let pool_paths: Vec<_> = paths.iter().filter(|path| path.contains("/pool/")).collect();
    assert_eq!(pool_paths, [&format!("/{prefix}/pool/{}", file_name.replace('+', "%2b"))], "{paths:#?}");
}

#[test]
fn only_the_pinned_file_is_downloaded_although_a_newer_version_exists() {
    for file_name in ["p_1+b1_amd64.deb", "p_1.orig.tar.gz", "p_1-1.debian.tar.xz"] {
        assert_pool_request(&list_download_requests(&["site"], true, file_name), "site", file_name);
    }
}

#[test]
fn the_release_origin_selects_the_mirror() {
    let file_name = "p_1.orig.tar.gz";
    for has_lists in [true, false] {
        for (prefixes, expected) in [(&["vendor/debian", "site"][..], "site"), (&["vendor/debian"], "fallback")] {
            let paths = list_download_requests(prefixes, has_lists, file_name);
            assert_pool_request(&paths, expected, file_name);
            // A vendor is probed only if its origin is not known yet.
            assert!(!has_lists || paths.iter().all(|path| !path.starts_with("/vendor/")), "{paths:#?}");
        }
    }
}

#[test]
fn apt_get_does_not_outlive_tcstore() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL] {
        let project = Project::new();
        define_debian_file(&project, "p_1.deb");
        let marker = project.path("mock-apt-process").display().to_string();
        let script = format!(
            "#!/usr/bin/env bash\n\
             if [ $1 = indextargets ]; then printf 'main\\tfile:/mirror\\tstable\\tDebian\\tDebian\\n'; exit; fi\n\
             exec -a '{marker}' sleep 300\n"
        );
        project.write("bin/apt-get", script);
        std::fs::set_permissions(project.path("bin/apt-get"), std::fs::Permissions::from_mode(0o755)).unwrap();
        // A shell that runs the tests in the background makes them ignore SIGINT.
        let mut command = project.create_command("env");
        command.arg("--default-signal").arg(crate::support::get_binary_path()).args(["--quiet", "realise", "t/x"]);
        command.env("PATH", format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap()));
        let tcstore = crate::support::ChildGuard(command.spawn().unwrap());
        wait_until("apt-get started", || count_processes(&marker) == 1);
        tcstore.send_signal(signal);
        wait_until("apt-get exited", || count_processes(&marker) == 0);
    }
}
