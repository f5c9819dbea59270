//! Pushes and prunes that overlap.

use super::mock_bucket::MockBucket;
use crate::support::{ChildGuard, cache::*, wait_until};
use axum::http::Method;
use jiff::{SignedDuration, Timestamp};
use std::{
    fs::{self, File},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

const WAIT_MESSAGE: &str = "waiting for another push or prune";

/// Takes the lock that a prune or push of `cache` would take.
fn lock_directory(builder: &Builder, cache: &str) -> File {
    let file = File::open(builder.path(cache).join(".lock")).unwrap();
    file.lock().unwrap();
    file
}

#[track_caller]
fn assert_succeeds(mut process: ChildGuard) {
    assert_eq!(process.0.wait().unwrap().code(), Some(0));
}

#[track_caller]
fn assert_downloadable(builder: &Builder, cache: &str) {
    builder.download_attribute(&builder.create_client(), "t/kit", cache).assert_success();
}

#[test]
fn a_push_restores_what_a_running_prune_deletes_from_a_directory() {
    let builder = Builder::pushed();
    let lock = lock_directory(&builder, "cache");
    let push = builder.start_until("push t/kit --to cache --key k.key", WAIT_MESSAGE);
    builder.run_shell("rm cache/*/*").assert_success();
    lock.unlock().unwrap();
    assert_succeeds(push);
    assert_eq!(builder.list_names("cache/roots").len(), 1);
    assert_downloadable(&builder, &builder.cache_path());
}

#[test]
fn a_prune_waits_for_the_lock_of_a_directory_and_a_dry_run_does_not() {
    let builder = Builder::pushed();
    let lock = lock_directory(&builder, "cache");
    builder.run("prune cache --max-size 0 --dry-run").assert_success();
    let prune = builder.start_until("prune cache --max-size 0", WAIT_MESSAGE);
    assert_eq!(builder.list_names("cache/archives").len(), 3);
    lock.unlock().unwrap();
    assert_succeeds(prune);
    assert!(builder.list_names("cache/archives").is_empty());
}

#[test]
fn a_server_accepts_no_root_while_its_uploads_are_pruned() {
    let builder = Builder::pushed();
    builder.write("token", "hunter2");
    let server = builder.start_server("--uploads-only --write-token-file token");
    let root = format!("roots/{}", builder.list_names("cache/roots")[0]);
    let content = fs::read(builder.path("cache").join(&root)).unwrap();
    let put_root = || server.send_request("PUT", &root, &["Authorization: Bearer hunter2"], &content);
    let lock = lock_directory(&builder, "store/uploads");
    let response = put_root();
    assert_eq!(response.status, 503);
    assert_eq!(response.header("retry-after"), "1");
    lock.unlock().unwrap();
    assert_eq!(put_root().status, 201);
}

#[test]
fn a_push_restores_what_a_running_prune_deletes_from_a_bucket() {
    let builder = Builder::new();
    let is_deleting = Arc::new(AtomicBool::new(false));
    let resume = Arc::new(OnceLock::<()>::new());
    let bucket = MockBucket::start({
        let is_deleting = is_deleting.clone();
        let resume = resume.clone();
        move |method, key, _| {
            if method == Method::DELETE && !key.starts_with("locks/") {
                is_deleting.store(true, Ordering::SeqCst);
                resume.wait();
            }
            true
        }
    });
    let push_line = format!("push t/kit --to {} --key k.key", bucket.url);
    builder.run(&push_line).assert_success();
    std::thread::scope(|scope| {
        scope.spawn(|| builder.run(&format!("prune {} --max-size 0 --cache-timeout 600", bucket.url)).assert_success());
        wait_until("the prune started deleting", || is_deleting.load(Ordering::SeqCst));
        let push = builder.start_until(&push_line, WAIT_MESSAGE);
        resume.set(()).unwrap();
        assert_succeeds(push);
    });
    assert_downloadable(&builder, &bucket.url);
    assert!(!bucket.objects.lock().keys().any(|key| key.starts_with("locks/")));
}

#[test]
fn realise_restores_stages_that_were_pruned_during_the_build() {
    let builder = Builder::unbuilt(RECIPE);
    let has_pruned = AtomicBool::new(false);
    // The root is written when the build has ended and every stage has been pushed.
    let bucket = MockBucket::start(move |_, key, objects| {
        if key.starts_with("roots/") && !has_pruned.swap(true, Ordering::SeqCst) {
            objects.lock().retain(|key, _| key == "tcstore-cache");
        }
        true
    });
    builder.run(&format!("realise t/kit --push {} --key k.key", bucket.url)).assert_success();
    assert_downloadable(&builder, &bucket.url);
}

#[test]
fn the_lease_of_a_killed_process_expires() {
    let builder = Builder::new();
    let bucket = MockBucket::start(|_, _, _| true);
    let lease = format!("locks/{}.lease", "0".repeat(64));
    bucket.objects.lock().insert(lease.clone(), ("held\n".into(), Timestamp::MAX));
    let push = builder.start_until(&format!("push t/kit --to {} --key k.key", bucket.url), WAIT_MESSAGE);
    bucket.objects.lock().get_mut(&lease).unwrap().1 = Timestamp::now() - SignedDuration::from_secs(61);
    assert_succeeds(push);
    assert!(!bucket.objects.lock().contains_key(&lease));
}

#[test]
fn a_push_needs_permission_to_list_but_not_to_delete() {
    let builder = Builder::new();
    let push = |bucket: &MockBucket| builder.run(&format!("push t/kit --to {} --key k.key", bucket.url));
    push(&MockBucket::start(|_, key, _| !key.is_empty())).assert_exit(1, &["s3:ListBucket"]);
    let bucket = MockBucket::start(|method, _, _| method != Method::DELETE);
    push(&bucket).assert_success();
    let second_run = push(&bucket).assert_success();
    assert!(!second_run.stderr.contains(WAIT_MESSAGE), "{}", second_run.stderr);
}

#[test]
fn simultaneous_pushes_keep_every_signature() {
    const SIGNERS: [&str; 4] = ["a", "b", "c", "d"];
    let builder = Builder::new();
    for signer in SIGNERS {
        builder.run(&format!("key generate {signer}")).assert_success();
    }
    // The delay widens the window between reading signatures and writing them.
    let bucket = MockBucket::start(|method, key, _| {
        if method == Method::PUT && key.ends_with(".sig") {
            std::thread::sleep(Duration::from_millis(200));
        }
        true
    });
    for destination in ["cache", &bucket.url] {
        std::thread::scope(|scope| {
            for signer in SIGNERS {
                let line = format!("push t/lib --to {destination} --key {signer}.key");
                let builder = &builder;
                scope.spawn(move || builder.run(&line).assert_success());
            }
        });
    }
    let entry = builder.format_entry("lib", SIGNATURES);
    let signatures = builder.read(&format!("cache/{entry}"));
    assert_eq!(signatures.lines().count(), SIGNERS.len());
    assert_eq!(bucket.objects.lock()[&entry].0, signatures);
}

#[test]
fn a_server_replaces_a_different_result_only_on_request() {
    let recipe = "x = derivation(name = 'x', script = 'echo $SRANDOM$SRANDOM > $out/random')";
    let first = Builder::unbuilt(recipe);
    let second = Builder::unbuilt(recipe);
    first.write("token", "hunter2");
    let server = first.start_server("--uploads-only --write-token-file token");
    let url = server.url.replace("//", "//me:hunter2@");
    first.run(&format!("realise t/x --push {url} --key k.key --cache-timeout 120")).assert_success();

    // Replays a push that checked for a conflict before the first upload arrived.
    second.run("realise t/x --push cache --key k.key").assert_success();
    let put = |pattern, suffix| {
        let path = second.format_entry("x", pattern);
        let body = second.read(&format!("cache/{path}")) + suffix;
        server.send_request("PUT", &path, &["Authorization: Bearer hunter2"], body.as_bytes()).status
    };
    assert_eq!(put(RECORD, ""), 201);
    assert_eq!(put(SIGNATURES, "no-replace\n"), 422);
    first.download_attribute(&first.create_client(), "t/x", &server.url).assert_success();

    second.run(&format!("push t/x --to {url} --key k.key --replace --cache-timeout 120")).assert_success();
    second.download_attribute(&second.create_client(), "t/x", &server.url).assert_success();
}
