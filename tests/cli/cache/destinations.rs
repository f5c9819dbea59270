//! Which directories may become a cache.

use crate::support::cache::*;

#[test]
fn no_command_writes_a_cache_or_key_into_a_store() {
    let builder = Builder::new();
    builder.write("token", "hunter2");
    builder.run_shell("mkdir linked; ln -s ../store/records linked/records").assert_success();
    let list_store_files =
        || builder.run_shell("find store -path store/tmp -prune -o -print | sort").assert_success().stdout;
    let files_before = list_store_files();
    for path in ["store", "store/new", "result", "result/new", "result/uploads", "linked"] {
        builder.run(&format!("push t/kit --to {path} --key k.key")).assert_exit(2, &["inside the store"]);
        builder
            .run(&format!("serve --listen 127.0.0.1:0 --key k.key --write-token-file token --uploads {path}"))
            .assert_exit(2, &["inside the store"]);
    }
    for path in ["store", "result"] {
        builder.run_shell(&format!("cd {path}; $TCSTORE key generate team")).assert_exit(2, &["inside the store"]);
    }
    assert_eq!(list_store_files(), files_before);
}

#[test]
fn a_store_with_a_cache_marker_is_not_pruned() {
    let builder = Builder::new();
    builder.write("store/tcstore-cache", "tcstore-cache-1\n");
    let records_before = builder.list_names("store/records");
    builder.run("prune store --max-size 0").assert_exit(2, &["inside the store"]);
    assert_eq!(builder.list_names("store/records"), records_before);
}

#[test]
fn the_uploads_directory_of_a_store_can_be_pushed_to_and_pruned() {
    let builder = Builder::new();
    builder.run("push t/kit --to store/uploads --key k.key").assert_success();
    builder.run("prune store/uploads --max-size 0").assert_success().assert_stdout(&["dropped t/kit"]);
    assert!(builder.list_names("store/uploads/archives").is_empty());
}

#[test]
fn a_directory_with_other_files_needs_a_marker() {
    let builder = Builder::new();
    builder.write("cache/index.html", "");
    builder
        .run("push t/kit --to cache --key k.key")
        .assert_exit(2, &["is not a cache", "index.html", "cache/tcstore-cache"]);
    assert_eq!(builder.list_names("cache"), ["index.html"]);
    builder.write("cache/tcstore-cache", "");
    builder.push_kit("");
    builder.download_attribute(&builder.create_client(), "t/kit", &builder.cache_path()).assert_success();

    builder.write("volume/lost+found/file", "").write("volume/.htaccess", "");
    builder.run("push t/kit --to volume --key k.key").assert_success();
}
