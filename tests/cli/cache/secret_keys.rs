//! A secret key never enters a cache.

use crate::support::cache::*;
use std::fs;

fn compress_log_with_key(builder: &Builder) -> Vec<u8> {
    zstd::encode_all(format!("+ echo {}", builder.read("k.key")).as_bytes(), 1).unwrap()
}

#[test]
fn a_log_with_a_secret_key_is_neither_pushed_nor_served() {
    let builder = Builder::new();
    let log = builder.format_entry("lib", LOG);
    let store_path = builder.store_path().join(&log);
    fs::remove_file(&store_path).unwrap();
    fs::write(&store_path, compress_log_with_key(&builder)).unwrap();

    builder.run("push t/kit --to cache --key k.key").assert_exit(0, &["not pushing the log of t/lib", "secret key"]);
    assert!(!builder.cache_file_path("lib", LOG).exists());
    builder.download_attribute(&builder.create_client(), "t/kit", &builder.cache_path()).assert_success();

    let server = builder.start_server("");
    assert_eq!(server.get(&log).status, 404);
    server.wait_for_log("the log contains a secret key");
}

#[test]
fn a_server_rejects_uploads_with_a_secret_key() {
    let builder = Builder::pushed();
    builder.write("token", "hunter2");
    let server = builder.start_server("--uploads-only --write-token-file token");
    let log = compress_log_with_key(&builder);
    // A second zstd frame after the end of the tar stream leaves the tree digest unchanged.
    let archive = [fs::read(builder.cache_file_path("lib", ARCHIVE)).unwrap(), log.clone()].concat();
    for (pattern, body) in [(LOG, log), (ARCHIVE, archive)] {
        let path = builder.format_entry("lib", pattern);
        let response = server.send_request("PUT", &path, &["Authorization: Bearer hunter2"], &body);
        assert_eq!(response.status, 422);
        assert!(response.text().contains("contains a secret key"), "{}", response.text());
        assert_eq!(server.get(&path).status, 404);
    }
}
