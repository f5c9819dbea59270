//! `tcstore serve`.

use crate::support::{Run, cache::*, wait_until};
use nix::sys::signal::Signal;
use std::fs;

#[test]
fn only_the_closures_of_roots_are_served() {
    let builder = Builder::new();
    let mut server = builder.start_server("");
    for line in ["the closures of the store's roots", "  t/kit (", "readable by anyone", "uploads are disabled"] {
        server.wait_for_log(line);
    }
    let client = builder.create_client();
    builder.download_attribute(&client, "t/kit", &server.url).assert_success();
    assert_eq!(list_output_names(&client), ["data", "kit", "lib", "tool"]);

    let get_status = |name, pattern| server.get(&builder.format_entry(name, pattern)).status;
    assert_eq!([get_status("lib", LOG), get_status("scaffold", RECORD)], [200, 200]);
    assert_eq!([get_status("scaffold", LOG), get_status("scaffold", ARCHIVE), get_status("seed", ARCHIVE)], [404; 3]);
    builder.run("realise t/scaffold -o other").assert_success();
    assert_eq!(get_status("scaffold", ARCHIVE), 200);
    fs::remove_file(builder.path("other")).unwrap();
    wait_until("the archive was no longer served", || get_status("scaffold", ARCHIVE) == 404);

    assert_eq!(server.get("health?token=hunter2").text(), "ok\n");
    server.process.send_signal(Signal::SIGTERM);
    assert_eq!(server.process.0.wait().unwrap().code(), Some(0));
    assert!(builder.read("serve.log").contains("127.0.0.1 GET /health 200 3 "));
    assert!(builder.list_names("store/tmp").is_empty());
}

#[test]
fn named_attributes_replace_the_roots() {
    let builder = Builder::new();
    let server = builder.start_server("t/lib");
    let get_status = |name, pattern| server.get(&builder.format_entry(name, pattern)).status;
    assert_eq!([get_status("lib", ARCHIVE), get_status("tool", ARCHIVE), get_status("tool", RECORD)], [200, 404, 404]);
    assert_eq!(builder.start_server("t/tool --all").get(&builder.format_entry("scaffold", ARCHIVE)).status, 200);
}

#[test]
fn fifty_clients_share_one_compression_with_ranges_and_validators() {
    let builder = Builder::new();
    let server = builder.start_server("");
    let archive = builder.format_entry("data", ARCHIVE);
    let responses: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..50).map(|_| scope.spawn(|| server.get(&archive))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let complete = &responses[0];
    assert!(responses.iter().all(|response| response.status == 200 && response.body == complete.body));
    assert!(server.get("metrics").text().contains("\ntcstore_compressions_total 1\n"));
    assert!(complete.header("cache-control").contains("immutable"));
    let partial = server.send_request("GET", &archive, &["Range: bytes=10-19"], b"");
    assert_eq!((partial.status, &partial.body[..]), (206, &complete.body[10..20]));
    for path in [archive, builder.format_entry("data", RECORD)] {
        let head = server.send_request("HEAD", &path, &[], b"");
        assert_eq!((head.header("content-length"), head.body.len()), (&*server.get(&path).body.len().to_string(), 0));
        let precondition = format!("If-None-Match: {}", head.header("etag"));
        assert_eq!(server.send_request("GET", &path, &[&precondition], b"").status, 304);
    }
}

#[test]
fn path_traversal_is_rejected() {
    let builder = Builder::new();
    builder.write("token", "w");
    let server = builder.start_server("--write-token-file token");
    for path in ["../../k.key", "records/../../../k.key", "archives/..%2f..%2f..%2fk.key"] {
        let response = server.get(path);
        assert_eq!((response.status, &*response.text()), (400, "a path must not contain `..`\n"));
        assert_eq!(server.send_request("PUT", path, &["Authorization: Bearer w"], b"x").status, 400);
    }
    assert_eq!(server.get("%2e%2e/%2e%2e/k.key").status, 404);
    assert!(builder.read("k.key").starts_with("tcstore-secret"));
}

#[test]
fn the_index_page_escapes_names_and_shows_a_working_command() {
    let builder = Builder::new();
    builder.write("defs/<b>.star", "x = files('x', {})").run("realise <b>/x -o odd").assert_success();
    let server = builder.start_server("");
    let page = server.get("").text();
    assert!(page.contains("realise '&lt;b&gt;/x'") && !page.contains("<b>"), "{page}");
    let command = page.split("<pre>tcstore ").find(|rest| rest.contains("realise t/kit")).unwrap();
    builder.create_client().run(&format!("{} --no-build", command.split_once('<').unwrap().0)).assert_success();
}

#[test]
fn a_read_token_is_required_except_for_health() {
    let builder = Builder::new();
    builder.write("token", "hunter2\n");
    let server = builder.start_server("--read-token-file token");
    let paths = ["", "metrics", &builder.format_entry("lib", RECORD), &builder.format_entry("lib", ARCHIVE), "health"];
    assert_eq!(paths.map(|path| server.get(path).status), [401, 401, 401, 401, 200]);
    assert_eq!(server.send_request("PUT", paths[2], &["Authorization: Bearer hunter2"], b"").status, 405);
    builder
        .download_attribute(&builder.create_client(), "t/kit", &server.url)
        .assert_exit(1, &["401", "TCSTORE_CACHE_TOKEN"]);
    builder
        .download_attribute(&builder.create_client(), "t/kit", &server.url.replace("//", "//me:hunter2@"))
        .assert_success();
    assert!(!builder.read("serve.log").contains("hunter2"));
}

#[test]
fn uploads_need_the_token_and_are_verified_before_they_are_served() {
    let builder = Builder::pushed();
    let host = Builder::unbuilt("");
    host.write("token", "hunter2");
    let server = host.start_server(&format!("--write-token-file token --trust {}", builder.key));
    let put =
        |path: &str, body: &[u8]| server.send_request("PUT", path, &["Authorization: Bearer hunter2"], body).status;
    let read_file = |name, pattern| fs::read(builder.cache_file_path(name, pattern)).unwrap();
    for pattern in [ARCHIVE, RECORD, SIGNATURES] {
        let path = builder.format_entry("lib", pattern);
        assert_eq!([put(&path, &read_file("tool", pattern)), server.get(&path).status], [422, 404], "{pattern}");
    }
    let record = builder.format_entry("lib", RECORD);
    assert_eq!(
        [put(&record, &read_file("lib", RECORD)), server.get(&record).status],
        [201, 404],
        "the record has no signature yet"
    );

    let push = |token: &str, key: &str| {
        let mut command =
            builder.create_tcstore_command(&format!("push t/kit --key {key} --to {} --cache-timeout 120", server.url));
        command.env("TCSTORE_CACHE_TOKEN", token);
        Run::capture(command)
    };
    push("wrong", "k.key").assert_exit(1, &["uploads need the write token"]);
    builder.run("key generate other").assert_success();
    push("hunter2", "other.key").assert_exit(1, &["signed by no trusted key"]);
    push("hunter2", "k.key").assert_success();
    push("hunter2", "k.key").assert_success().assert_stdout(&["nothing to send"]);
    flip_bit(host.path("store/uploads").join(builder.format_entry("data", ARCHIVE)));
    push("hunter2", "k.key").assert_exit(0, &["repairing the archive of data"]);
    builder.download_attribute(&builder.create_client(), "t/kit", &server.url).assert_success();
    assert!(server.get("").text().contains(&format!("t/kit --from {} --trust {}", server.url, builder.key)));
}

#[test]
fn tls_works_for_clients_that_trust_the_certificate() {
    let builder = Builder::new();
    let (certificate, key) = crate::support::tls::generate_certificate();
    builder.write("cert.pem", certificate).write("key.pem", key);
    let server = builder.start_server("--tls-cert cert.pem --tls-key key.pem");
    let client = builder.create_client();
    builder.download_attribute(&client, "t/kit", &server.url).assert_exit(1, &["certificate"]);
    let mut command = client
        .create_tcstore_command(&format!("realise --no-build t/kit --from {} --trust {}", server.url, builder.key));
    command.env("SSL_CERT_FILE", builder.path("cert.pem"));
    Run::capture(command).assert_success();
    builder.run("serve --key k.key --tls-cert cert.pem").assert_exit(2, &["no private key"]);
}

#[test]
fn metrics_count_every_response() {
    let builder = Builder::new();
    let server = builder.start_server("t/lib");
    assert_eq!(server.get("missing").status, 404);
    for path in ["", "health", "tcstore-cache"] {
        let response = server.send_request("DELETE", path, &[], b"");
        assert_eq!(response.status, 405);
        assert_eq!(response.header("allow"), "GET, HEAD");
    }
    let metrics = server.get("metrics").text();
    for line in
        ["tcstore_requests_total{code=\"404\"} 1", "tcstore_requests_total{code=\"405\"} 3", "tcstore_archives 1"]
    {
        assert!(metrics.lines().any(|actual| actual == line), "no {line:?} in:\n{metrics}");
    }
}

/// Each command fails before it binds the address.
#[test]
fn a_public_address_needs_explicit_roots_and_tls_for_tokens() {
    let builder = Builder::new();
    builder.write("token", "hunter2");
    let serve = |arguments: &str| builder.run(&format!("serve --listen 0.0.0.0:0 --key k.key {arguments}"));
    for arguments in ["", "--all", "--read-token-file token --allow-plaintext-tokens"] {
        serve(arguments).assert_exit(2, &["not a loopback address", "--all-roots"]);
    }
    for arguments in [
        "t/kit --read-token-file token",
        "--all-roots --write-token-file token",
        "--uploads-only --write-token-file token",
    ] {
        serve(arguments).assert_exit(2, &["unencrypted", "--allow-plaintext-tokens"]);
    }
    serve("t/kit --all-roots").assert_exit(2, &["cannot be used with"]);
    serve("--uploads-only").assert_exit(2, &["require a write token"]);
}

#[test]
fn flags_select_all_roots_or_none() {
    let builder = Builder::new();
    builder.write("token", "hunter2");
    let record = builder.format_entry("lib", RECORD);
    assert_eq!(builder.start_server("--all-roots").get(&record).status, 200);
    assert_eq!(builder.start_server("--uploads-only --write-token-file token").get(&record).status, 404);
}
