//! Pushing to a directory, downloading from it, and pruning it.

use crate::support::{Project, cache::*, wait_until};
use serde_json::json;
use std::{fs, time::Duration};

#[test]
fn an_empty_store_downloads_only_the_closure() {
    let builder = Builder::pushed();
    assert_eq!(
        builder.list_names("cache/archives").len(),
        3,
        "no archive for the merge, the build-time dependency or the seed"
    );
    let client = builder.create_client();
    let result =
        builder.download_attribute(&client, "t/kit --offline", &builder.cache_path()).assert_success().parse_json();
    assert_eq!(result["built"], json!([]));
    assert_eq!(to_sorted_strings(&result["substituted"]), ["t/data", "t/lib", "t/tool"]);
    assert_eq!(list_output_names(&client), ["data", "kit", "lib", "tool"]);
    let read_result_id =
        |project: &Project| project.path("result").read_link().unwrap().file_name().unwrap().to_owned();
    assert_eq!(read_result_id(&client), read_result_id(&builder));
    let signatures = client.read(&builder.format_entry("tool", "store/signatures/{key}.sig"));
    assert!(signatures.starts_with(&format!("built {} ", builder.key)), "{signatures}");

    client.run("log t/lib").assert_exit(1, &["came from a cache"]);
    client
        .run(&format!("log t/lib --from {} --trust {}", builder.cache_path(), builder.key))
        .assert_success()
        .assert_stdout(&["making lib"]);

    // The second run needs only the store, and does not query the cache.
    let second_run = builder.download_attribute(&client, "t/kit", "missing").assert_success();
    assert_eq!(second_run.parse_json()["substituted"], json!([]));
    assert_eq!(second_run.stderr, "");
}

#[test]
fn long_and_non_utf8_names_round_trip_and_plain_tar_reads_them() {
    let script = r#"cd $out; long=$(printf 'n%.0s' {1..150}); mkdir $long; echo a > $long/$long; cp $long/$long z
        ln -s ".//$long/./$long" link; echo b > $'caf\xe9 \n'; : > empty"#;
    let builder = Builder::unbuilt("");
    builder.write_stage(script, "").run("realise t/x --push cache --key k.key").assert_success();
    let client = builder.create_client();
    builder.download_attribute(client.write("defs/x.sh", script), "t/x", &builder.cache_path()).assert_success();
    builder.write("x.tar", zstd::decode_all(fs::File::open(builder.cache_file_path("x", ARCHIVE)).unwrap()).unwrap());
    builder.run_shell("mkdir plain; tar -xf x.tar -C plain; diff -r --no-dereference plain result/").assert_success();
}

#[test]
fn a_dry_run_distinguishes_downloads_from_builds() {
    let builder = Builder::pushed();
    fs::remove_file(builder.cache_file_path("lib", ARCHIVE)).unwrap();
    let client = builder.create_client();
    let plan =
        builder.download_attribute(&client, "t/kit --dry-run", &builder.cache_path()).assert_success().parse_json();
    assert_eq!(to_sorted_strings(&plan["will_download"]), ["t/data", "t/tool"]);
    assert_eq!(plan["will_build"], json!(["t/lib"]));
    let get_size = |name| builder.cache_file_path(name, ARCHIVE).metadata().unwrap().len();
    assert_eq!(plan["download_bytes"], get_size("data") + get_size("tool"));
    assert!(list_output_names(&client).is_empty() && client.list_names("store/records").is_empty());
}

#[test]
fn only_what_changed_is_built_pushed_and_downloaded() {
    let builder = Builder::pushed();
    let client = builder.create_client();
    let patched = RECIPE.replace("echo one", "echo two");
    builder.download_attribute(&client, "t/kit", &builder.cache_path()).assert_success();
    let report = builder.push_kit("");
    assert_eq!([&report["archives"], &report["records"], &report["logs"]], [0, 0, 0]);

    let other = Project::with_seed();
    let from = format!("t/kit --from {} --trust {}", builder.cache_path(), builder.key);
    assert_eq!(other.write_recipe(&patched).realise_and_list_built(&from), ["t/lib"]);

    builder.write_recipe(&patched).run("realise t/kit").assert_success();
    assert_eq!(builder.push_kit("")["archives"], 1);
    let update = builder
        .download_attribute(client.write_recipe(&patched), "t/kit", &builder.cache_path())
        .assert_success()
        .parse_json();
    assert_eq!(update["substituted"], json!(["t/lib"]));
}

#[test]
fn pushing_again_repairs_every_kind_of_file() {
    let builder = Builder::pushed();
    let files = [("data", ARCHIVE), ("tool", RECORD), ("lib", SIGNATURES), ("lib", LOG)];
    let files = files.map(|(name, pattern)| builder.cache_file_path(name, pattern));
    let original = files.clone().map(|file| fs::read(file).unwrap());
    files[..3].iter().cloned().for_each(flip_bit);
    fs::write(&files[3], &original[3][..8]).unwrap();
    assert_eq!(builder.push_kit("")["mended"], 3);
    assert!(files.map(|file| fs::read(file).unwrap()) == original);
}

#[test]
fn a_corrupt_output_is_not_pushed() {
    let builder = Builder::new();
    builder.run_shell("chmod u+w result/lib; echo eno > result/lib").assert_success();
    builder.run("push t/kit --to cache --key k.key").assert_exit(1, &["lib is ", "verify --repair"]);
    assert!(!builder.path("cache/records").exists(), "records are written after archives");
}

#[test]
fn each_stage_is_pushed_while_later_ones_still_build() {
    let slow = "slow = derivation(name = 'slow', srcs = {'l': lib}, script = 'sleep 600')";
    let builder = Builder::unbuilt(&format!("{RECIPE}\n{slow}"));
    let _running = builder.start_until("realise t/slow --push cache --key k.key", "building t/slow");
    let client = builder.create_client();
    wait_until("lib could be fetched", || {
        builder.download_attribute(&client, "t/lib", &builder.cache_path()).code == Some(0)
    });
    assert_eq!(client.read("result/lib"), "one\n");
}

#[test]
fn a_failed_push_keeps_the_build_and_fails_the_command() {
    let builder = Builder::unbuilt(RECIPE);
    builder
        .write("file", "")
        .run("realise t/lib --push file/cache --key k.key")
        .assert_exit(1, &["cannot push to file/cache"]);
    assert_eq!(builder.read("result/lib"), "one\n");
}

#[test]
fn pruning_drops_the_oldest_root_and_keeps_the_others_complete() {
    let builder = Builder::pushed();
    let create_old_client = || {
        let client = Project::new();
        client.write_recipe(RECIPE);
        client
    };
    let first_root = builder.path(&format!("cache/roots/{}", builder.list_names("cache/roots")[0]));
    let ten_days_ago = std::time::SystemTime::now() - Duration::from_hours(10 * 24);
    fs::File::open(first_root).unwrap().set_modified(ten_days_ago).unwrap();
    builder.write_recipe(&RECIPE.replace("echo one", "echo two")).run("realise t/kit").assert_success();
    builder.push_kit("");
    builder.write("cache/archives/notes.txt", "unrelated");

    let prune = |limit: &str| builder.run(&format!("prune --json cache {limit}")).assert_success().parse_json();
    assert_eq!(prune("--max-age 5d --dry-run")["dropped"], json!(["t/kit"]));
    builder.download_attribute(&create_old_client(), "t/kit", &builder.cache_path()).assert_success();
    let total_bytes = prune("--max-age 30d")["kept_bytes"].as_u64().unwrap();
    let pruned = prune(&format!("--max-size {}", total_bytes - 1));
    assert!(pruned["kept_bytes"].as_u64().unwrap() < total_bytes, "{pruned}");
    builder.download_attribute(&builder.create_client(), "t/kit", &builder.cache_path()).assert_success();
    builder
        .download_attribute(&create_old_client(), "t/kit", &builder.cache_path())
        .assert_exit(1, &["t/lib failed: no cache provides it"]);

    prune("--max-size 0");
    assert_eq!(builder.list_names("cache/archives"), ["notes.txt"]);
    builder.run("prune store --max-size 0").assert_exit(1, &["`tcstore-cache` is not found"]);
}

#[test]
fn a_conflict_is_reported_once_across_the_batches_of_realise() {
    let recipe = "x = derivation(name = 'x', script = 'echo $SRANDOM$SRANDOM > $out/random')";
    let first = Builder::unbuilt(recipe);
    first.run("realise t/x --push cache --key k.key").assert_success();
    let second = Builder::unbuilt(recipe);
    let run = second.run(&format!("realise t/x --push {} --key k.key", first.cache_path())).assert_exit(1, &[]);
    assert_eq!(run.stderr.matches("t/x is not reproducible").count(), 1, "{}", run.stderr);
    let run = second.run(&format!("push --json t/x t/x --to {} --key k.key", first.cache_path())).assert_exit(1, &[]);
    assert_eq!(run.parse_json()["conflicts"], json!(["t/x"]));
}
