//! A store, cache, key and bundle that version 0.1.0 wrote remain fully usable. See tests/released/README.md.

use crate::support::Project;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/0.1.0.tar.gz");

fn extract_fixtures() -> Project {
    let project = Project::new();
    project.run_shell(&format!("tar -xpzf '{FIXTURES}' --no-same-owner --delay-directory-restore")).assert_success();
    project
}

/// Returns the ID of the output that the link `result` in `directory` points to.
fn read_result_id(project: &Project, directory: &str) -> String {
    let target = project.path(directory).join("result").read_link().unwrap();
    target.file_name().unwrap().to_str().unwrap().to_owned()
}

#[test]
fn released_store_verifies_and_needs_no_rebuild() {
    let project = extract_fixtures();
    let outputs = project.list_output_names();
    project.run("verify").assert_success();
    // The store has no seed, so a changed key cannot be rebuilt.
    assert!(project.realise_and_list_built("t/toolchain --offline").is_empty());
    assert_eq!(read_result_id(&project, "."), project.read("toolchain.id").trim());
    assert_eq!(project.read("result/built"), "source text\n");
    assert_eq!(project.run("log t/built").assert_success().stdout, "build log\n");
    assert_eq!(project.list_output_names(), outputs);
    assert_eq!(project.list_names("store/signatures").len(), 1);
}

#[test]
fn released_env_root_survives_the_move_and_its_kept_directory_is_collected() {
    let project = extract_fixtures();
    assert_eq!(project.list_names("store/kept"), ["failing"]);
    let outputs = project.list_output_names();
    project.run("gc").assert_success();
    assert_eq!(project.list_output_names(), outputs);
    assert!(project.list_names("store/kept").is_empty());

    let listing = project.run("roots --json").assert_success().parse_json();
    assert_eq!(listing["roots"].as_array().unwrap().len(), 1);
    assert_eq!(listing["roots"][0]["command"], "env");
    project.run_shell("$TCSTORE roots remove store/links/*; $TCSTORE gc").assert_success();
    assert!(project.list_output_names().is_empty());
}

#[test]
fn released_cache_substitutes_with_the_released_public_key() {
    let project = extract_fixtures();
    project
        .run_shell("$TCSTORE --store client realise t/toolchain --from cache --trust $(<test.pub) --no-build")
        .assert_success();
    assert_eq!(read_result_id(&project, "."), project.read("toolchain.id").trim());
    project.run("--store client verify").assert_success();
}

#[test]
fn released_secret_key_signs_for_the_released_public_key() {
    let project = extract_fixtures();
    project.run("push t/toolchain --to new-cache --key test.key").assert_success();
    project
        .run_shell("$TCSTORE --store client realise t/toolchain --from new-cache --trust $(<test.pub) --no-build")
        .assert_success();
    assert_eq!(project.read("result/built"), "source text\n");
}

#[test]
fn released_bundle_imports_and_builds_offline() {
    let project = extract_fixtures();
    let script = "export TCSTORE_STORE=$PWD/importer; $TCSTORE import bundle.tar -o recipes\n\
                  cd recipes; $TCSTORE realise --offline t/source";
    project.run_shell(script).assert_success();
    assert_eq!(read_result_id(&project, "recipes"), project.read("source.id").trim());
    assert_eq!(project.read("recipes/result/text"), "source text\n");
}
