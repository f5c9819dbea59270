//! Corrupt or unavailable caches. Each produces a specific message, and nothing enters the store.

use crate::support::{
    Project,
    cache::*,
    http::{Server, get_request_path, send_partial_body, send_response, send_response_with_headers},
};
use std::{fs, net::TcpStream, time::Duration};
use tar::EntryType;

/// Exceeds the retry budget, so the client does not wait.
const LONG_RETRY_AFTER: &str = "Retry-After: 86400";

#[track_caller]
fn assert_rejected(builder: &Builder, from: &str, message: &str) {
    let client = builder.create_client();
    builder.download_attribute(&client, "t/data", from).assert_exit(1, &[message, "no cache provides it"]);
    for directory in ["outputs", "info", "records", "tmp"] {
        assert_eq!(client.list_names(&format!("store/{directory}")), [""; 0], "{directory} after {message:?}");
    }
    assert_eq!(client.run_shell("find . -name escaped; find store/files -type f").assert_success().stdout, "");
}

/// Each entry has a type, a name, a link target and a content length. The content is zeros.
fn build_archive(entries: &[(EntryType, &str, &str, usize)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for &(kind, name, target, length) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(length as u64);
        header.set_cksum();
        tar.append(&header, &vec![0; length][..]).unwrap();
    }
    zstd::encode_all(&tar.into_inner().unwrap()[..], 1).unwrap()
}

#[test]
fn corrupt_archives_are_rejected() {
    use EntryType::{Link, Regular, Symlink};
    let builder = Builder::pushed();
    let path = builder.cache_file_path("data", ARCHIVE);
    let original = fs::read(&path).unwrap();
    flip_bit(path.clone());
    let outside_path = builder.path("escaped").display().to_string();
    let oversized = zstd::encode_all(&vec![0; 1 << 20][..], 1).unwrap().repeat(200);
    for (bytes, message) in [
        (fs::read(&path).unwrap(), "ignoring the archive of data"),
        (original[..original.len() / 2].to_vec(), "incomplete frame"),
        (b"<html>welcome</html>".to_vec(), "Unknown frame"),
        (fs::read(builder.cache_file_path("lib", ARCHIVE)).unwrap(), "archive digest mismatch"),
        (build_archive(&[(Regular, "data", "", 8 << 20)]), "expands past its signed size"),
        ([&original[..], &oversized].concat(), "expands past its signed size"),
        (build_archive(&[(Regular, "../../../../escaped", "", 1)]), "escapes the root"),
        (build_archive(&[(Regular, &outside_path, "", 1)]), "escapes the root"),
        (
            build_archive(&[(Symlink, "up", "../../../..", 0), (Regular, "up/escaped", "", 1)]),
            "which is not a directory",
        ),
        (build_archive(&[(Link, "escaped", "../../../lock", 0)]), "escapes the root"),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_rejected(&builder, &builder.cache_path(), message);
    }
    assert!(!builder.path("escaped").exists());
    fs::remove_file(path).unwrap();
    assert_rejected(&builder, &builder.cache_path(), "archive of t/data");
}

#[test]
fn corrupt_records_are_rejected() {
    let builder = Builder::pushed();
    let record = builder.cache_file_path("data", RECORD);
    let original = fs::read_to_string(&record).unwrap();
    let digest = |name| builder.format_entry(name, "{digest}");
    fs::write(&record, original.replace(&digest("data"), &digest("lib"))).unwrap();
    assert_rejected(&builder, &builder.cache_path(), "the record has no valid signature");
    fs::write(&record, &original[..50]).unwrap();
    assert_rejected(&builder, &builder.cache_path(), "not a well-formed record");
    for pattern in [RECORD, SIGNATURES] {
        fs::copy(builder.cache_file_path("lib", pattern), builder.cache_file_path("data", pattern)).unwrap();
    }
    assert_rejected(&builder, &builder.cache_path(), "record key mismatch");
}

#[test]
fn an_untrusted_key_with_a_trusted_name_is_rejected() {
    let mut builder = Builder::pushed();
    let other_key = Project::new().run("key generate k").assert_success().stdout;
    let signer = std::mem::replace(&mut builder.key, other_key);
    assert_rejected(&builder, &builder.cache_path(), &format!("signed by no trusted key, only by {signer}"));
}

#[test]
fn server_errors_are_reported() {
    let builder = Builder::new();
    let redirect = |stream: &mut TcpStream| send_response_with_headers(stream, 302, &["Location: /again"], b"");
    let cases: [(fn(&mut TcpStream), _); 6] = [
        (|stream| send_response(stream, 404, b""), "is not found"),
        (|stream| send_response_with_headers(stream, 500, &[LONG_RETRY_AFTER], b""), "HTTP status 500"),
        (|stream| send_response(stream, 403, b""), "HTTP status 403 Forbidden for tcstore-cache"),
        (|stream| send_response(stream, 200, b"<html>"), "not a well-formed record"),
        (|_| std::thread::sleep(Duration::from_secs(60)), "no response within 1 s"),
        (redirect, "too many redirects"),
    ];
    for (handle_request, message) in cases {
        let server = Server::start(move |_, _, stream| handle_request(stream));
        let timeout = if message.contains("1 s") { 1 } else { 60 };
        assert_rejected(&builder, &format!("{} --cache-timeout {timeout}", server.url), message);
    }
}

/// Serves the builder's cache directory, but passes requests for the archive of `data` to `handle_archive`.
fn start_intercepting_server(
    builder: &Builder,
    handle_archive: impl Fn(&str, usize, &[u8], &mut TcpStream) + Send + Sync + 'static,
) -> Server {
    let directory = builder.path("cache");
    let archive_path = builder.format_entry("data", ARCHIVE);
    Server::start(move |head, attempt_index, stream| {
        let path = &get_request_path(head)[1..];
        match fs::read(directory.join(path)) {
            Ok(bytes) if path == archive_path => handle_archive(head, attempt_index, &bytes, stream),
            Ok(bytes) => send_response(stream, 200, &bytes),
            Err(_) => send_response(stream, 404, b""),
        }
    })
}

#[test]
fn a_brief_outage_does_not_disable_the_cache() {
    let builder = Builder::pushed();
    let server = start_intercepting_server(&builder, |_, attempt_index, bytes, stream| match attempt_index {
        0..4 => send_response(stream, 503, b""),
        _ => send_response(stream, 200, bytes),
    });
    let run = builder.download_attribute(&builder.create_client(), "t/data", &server.url).assert_success();
    assert!(!run.stderr.contains("warning"), "{}", run.stderr);
}

#[test]
fn a_403_is_a_miss_if_the_format_marker_is_readable() {
    let builder = Builder::pushed();
    fs::remove_file(builder.cache_file_path("lib", RECORD)).unwrap();
    let directory = builder.path("cache");
    let server = Server::start(move |head, _, stream| match fs::read(directory.join(&get_request_path(head)[1..])) {
        Ok(bytes) => send_response(stream, 200, &bytes),
        Err(_) => send_response(stream, 403, b"<Error><Code>AccessDenied</Code></Error>"),
    });
    let client = Project::with_seed();
    let run = client
        .write_recipe(RECIPE)
        .run(&format!("realise --json t/kit --from {} --trust {}", server.url, builder.key))
        .assert_success();
    assert_eq!(run.parse_json()["built"], serde_json::json!(["t/lib"]));
    assert!(!run.stderr.contains("warning"), "{}", run.stderr);
}

#[test]
fn an_interrupted_download_resumes_at_its_offset() {
    let builder = Builder::pushed();
    for honours_ranges in [true, false] {
        let server =
            start_intercepting_server(&builder, move |head, attempt_index, bytes, stream| match attempt_index {
                0 => send_partial_body(stream, bytes, 10_000),
                _ if !head.contains("range: bytes=10000-") => send_response(stream, 400, b""),
                _ if honours_ranges => send_response(stream, 206, &bytes[10_000..]),
                _ => send_response(stream, 200, bytes),
            });
        let run = builder.download_attribute(&builder.create_client(), "t/data", &server.url).assert_success();
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    }
}

#[test]
fn a_server_that_is_still_compressing_is_polled() {
    let builder = Builder::pushed();
    let server = start_intercepting_server(&builder, |_, attempt_index, bytes, stream| match attempt_index {
        0..4 => send_response(stream, 202, b""),
        _ => send_response(stream, 200, bytes),
    });
    builder.download_attribute(&builder.create_client(), "t/data", &server.url).assert_success();
}

#[test]
fn a_download_that_stalls_repeatedly_fails() {
    let builder = Builder::pushed();
    let server = start_intercepting_server(&builder, |_, _, bytes, stream| {
        send_partial_body(stream, bytes, 100);
        std::thread::sleep(Duration::from_secs(60));
    });
    assert_rejected(&builder, &format!("{} --cache-timeout 2", server.url), "download failed after 100 bytes: timeout");
}

#[test]
fn a_failing_cache_falls_back_to_the_next_cache_and_then_to_building() {
    let builder = Builder::pushed();
    let unavailable = Server::start(|_, _, stream| send_response_with_headers(stream, 503, &[LONG_RETRY_AFTER], b""));
    let corrupt = start_intercepting_server(&builder, |_, _, _, stream| send_response(stream, 200, b"junk"));
    let with_password = unavailable.url.replace("//", "//me:hunter2@");
    let caches = format!("{with_password} --from {} --from {}", corrupt.url, builder.cache_path());
    let run = builder
        .download_attribute(&builder.create_client(), "t/kit", &caches)
        .assert_exit(0, &["ignoring the archive of data"]);
    assert_eq!(run.stderr.matches("continuing without the cache").count(), 1, "{}", run.stderr);
    assert!(!run.stderr.contains("hunter2"));

    let list_built = |from: &str| {
        Project::with_seed()
            .write_recipe(RECIPE)
            .realise_and_list_built(&format!("t/kit --from {from} --trust {}", builder.key))
    };
    assert_eq!(list_built(&corrupt.url), ["t/data"]);
    assert_eq!(list_built(&unavailable.url).len(), 4);
    let request_count = corrupt.requests().len();
    assert_eq!(list_built(&format!("{} --offline", corrupt.url)).len(), 4);
    assert_eq!(corrupt.requests().len(), request_count);
}
