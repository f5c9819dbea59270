//! Downloads of pinned files by URL.

use super::fixtures::*;
use crate::support::{Project, http::*};
use std::sync::Barrier;

/// The first path segment selects the behaviour.
fn start_mirrors() -> Server {
    Server::start(|head, attempt_index, stream| {
        match (get_request_path(head).split('/').nth(1).unwrap(), attempt_index) {
            ("html", _) => send_response(stream, 200, b"<html>"),
            ("flaky", 0..3) => send_response(stream, 503, b""),
            ("overloaded", _) => send_response_with_headers(stream, 429, &["Retry-After: 86400"], b""),
            ("resuming" | "restarting", 0) => send_partial_body(stream, CONTENT, 1),
            ("resuming", _) if find_header(head, "range") == Some("bytes=1-") => {
                send_response_with_headers(stream, 206, &["Content-Range: bytes 1-2/3"], &CONTENT[1..]);
            }
            ("good" | "flaky" | "restarting", _) => send_response(stream, 200, CONTENT),
            _ => send_response(stream, 404, b""),
        }
    })
}

fn list_requested_mirrors(server: &Server) -> Vec<String> {
    server.requests().iter().map(|line| line.split('/').nth(1).unwrap().to_owned()).collect()
}

#[test]
fn the_next_mirror_is_tried_and_the_file_is_kept() {
    let server = start_mirrors();
    let project = create_fetch_project(&server.url, &["missing", "html", "flaky", "good"]);
    project.run("realise --offline t/x").assert_exit(1, &["--offline", "tcstore fetch"]);
    let path = project.run("fetch t/x").assert_success().stdout;
    assert_eq!(project.run(&format!("hash {path}")).assert_success().stdout.trim(), SHA256);
    project.run("realise --offline t/x").assert_success();
    assert_eq!(project.read("result/file.txt"), "abc");
    assert_eq!(list_requested_mirrors(&server), ["missing", "html", "flaky", "good"]);
}

#[test]
fn only_transient_failures_within_the_retry_budget_are_retried() {
    let server = start_mirrors();
    create_fetch_project(&server.url, &["missing", "overloaded", "flaky"]).run("realise t/x").assert_success();
    assert_eq!(list_requested_mirrors(&server), ["missing", "overloaded", "flaky", "flaky", "flaky", "flaky"]);
}

#[test]
fn an_interrupted_download_resumes_with_or_without_range_support() {
    let server = start_mirrors();
    for mirror in ["resuming", "restarting"] {
        create_fetch_project(&server.url, &[mirror]).run("realise t/x").assert_success();
    }
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn every_failed_mirror_is_reported_without_its_secrets() {
    let mirrors = ["missing", "html", &format!("signed/file.txt?token={PASSWORD}&")];
    let project = create_fetch_project(&add_password(&start_mirrors().url), &mirrors);
    let expected =
        [SHA256, "/missing/file.txt: HTTP status 404", "/html/file.txt: hash mismatch", "/signed/file.txt: "];
    let run = project.run("realise t/x").assert_exit(1, &expected);
    assert_password_is_hidden(&project, &run);
    assert!(project.list_names("store/outputs").is_empty());
}

#[test]
fn a_password_follows_redirects_only_within_its_origin() {
    let other_origin = start_mirrors();
    let other_url = other_origin.url.clone();
    let origin = Server::start(move |head, _, stream| {
        let location = match get_request_path(head) {
            "/first/file.txt" => format!("Location: http://{}/second", find_header(head, "host").unwrap()),
            _ => format!("Location: {other_url}/good/file.txt"),
        };
        send_response_with_headers(stream, 302, &[&location], b"");
    });
    let project = create_fetch_project(&add_password(&origin.url), &["first"]);
    assert_password_is_hidden(&project, &project.run("realise t/x").assert_success());
    assert_eq!(find_header(&origin.request_heads()[1], "authorization"), Some("Basic bWU6aHVudGVyMg=="));
    assert_eq!(find_header(&other_origin.request_heads()[0], "authorization"), None);
}

#[test]
fn downloads_run_in_parallel() {
    let barrier = Barrier::new(2);
    let server = Server::start(move |_, _, stream| {
        barrier.wait();
        send_response(stream, 200, CONTENT);
    });
    let project = Project::new();
    project.write_recipe(&format!(
        "x = merge('x', [fetch(['{}/' + name], '{SHA256}') for name in ['a', 'b']])",
        server.url
    ));
    project.run("realise -j1 t/x").assert_success();
    assert_eq!(project.list_names("result").len(), 2);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn without_apt_debian_files_come_from_mirrors_with_encoded_paths() {
    let server = start_mirrors();
    let project = Project::new();
    project.write_recipe(&format!(
        "x = debian_file(suite = 'bookworm', package = 'p', path = 'pool/p_1+b~2.deb', sha256 = '{SHA256}', snapshot = '2020')"
    ));
    let mirrors = format!("{0}/missing/ {0}/good/{{snapshot}}", server.url);
    run_with_env(&project, "realise t/x", &[("PATH", "/nonexistent"), ("TCSTORE_DEBIAN_MIRRORS", &mirrors)])
        .assert_success();
    let expected = ["GET /missing/pool/p_1%2Bb~2.deb HTTP/1.1", "GET /good/2020/pool/p_1%2Bb~2.deb HTTP/1.1"];
    assert_eq!(server.requests(), expected);
}

#[test]
fn a_download_is_mounted_as_a_file() {
    let project = Project::with_seed();
    project.write("file.txt", CONTENT);
    let source = format!("srcs = {{'f': fetch(['file://{}/file.txt'], '{SHA256}')}}", project.root.display());
    project.write_stage("cat /src/f > $out/copy", &source).run("realise --offline t/x").assert_success();
    assert_eq!(project.read("result/copy"), "abc");
}
