//! Which servers receive `TCSTORE_CACHE_TOKEN`.

use super::fixtures::*;
use crate::support::{Project, Run, http::*};

fn start_private_cache() -> Server {
    Server::start(|head, _, stream| {
        read_body(head, stream);
        send_response(stream, 401, b"");
    })
}

fn has_received_token(server: &Server) -> bool {
    let heads = server.request_heads();
    assert!(!heads.is_empty(), "{} received no request", server.url);
    heads.iter().any(|head| head.contains(PASSWORD))
}

/// Realises a stage that is looked up in the caches. `scope` is the value of `TCSTORE_CACHE_TOKEN_FOR`.
fn realise_with_token(settings: &str, arguments: &str, scope: &str) -> Run {
    let project = Project::with_seed();
    let public_key = project.write_stage("touch $out/x", "").run("key generate k").assert_success().stdout;
    project.write("tcstore.toml", settings);
    let variables = [("TCSTORE_CACHE_TOKEN", PASSWORD), ("TCSTORE_CACHE_TOKEN_FOR", scope)];
    let run = run_with_env(&project, &format!("realise t/x --trust {public_key} {arguments}"), &variables);
    assert_password_is_hidden(&project, &run);
    run
}

#[test]
fn a_project_cache_receives_the_token_only_if_the_user_names_it() {
    let server = start_private_cache();
    let settings = format!("cache.from = ['{}']", server.url);
    realise_with_token(&settings, "", "").assert_exit(0, &["HTTP status 401", "only the project names this cache"]);
    assert!(!has_received_token(&server));
    realise_with_token(&settings, &format!("--from {} --from directory", server.url), "").assert_success();
    assert!(has_received_token(&server));
}

#[test]
fn with_several_caches_the_token_needs_an_explicit_scope() {
    for (second_option, exit_code) in [("--from", 0), ("--key k.key --push", 1)] {
        let first = start_private_cache();
        let second = start_private_cache();
        let arguments = format!("--from {} {second_option} {}", first.url, second.url);
        realise_with_token("", &arguments, "")
            .assert_exit(exit_code, &["more than one HTTP cache", "TCSTORE_CACHE_TOKEN_FOR"]);
        assert_eq!([&first, &second].map(has_received_token), [false, false]);
        realise_with_token("", &arguments, &second.url).assert_exit(exit_code, &["restricted to other caches"]);
        assert_eq!([&first, &second].map(has_received_token), [false, true]);
    }
    realise_with_token("", "--from directory", "cache:8080").assert_exit(2, &["not an HTTP URL"]);
}

#[test]
fn the_token_follows_redirects_only_within_its_origin() {
    let other_origin = start_private_cache();
    let other_url = other_origin.url.clone();
    let origin = Server::start(move |head, _, stream| {
        let location = match get_request_path(head).strip_prefix("/old") {
            Some(path) => format!("Location: /new{path}"),
            None => format!("Location: {other_url}/"),
        };
        send_response_with_headers(stream, 307, &[&location], b"");
    });
    realise_with_token("", &format!("--from {}/old", origin.url), "").assert_exit(0, &["HTTP status 401"]);
    assert!(origin.request_heads().iter().all(|head| head.contains(PASSWORD)));
    assert!(!has_received_token(&other_origin));
}
