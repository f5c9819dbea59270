use crate::support::Project;
use std::os::unix::fs::MetadataExt;

const RECIPE: &str = "
part = derivation(name = 'part', script = 'echo intact > $out/f')
other = derivation(name = 'other', script = 'echo other > $out/o')
x = merge('x', [('d', part), other, files('links', links = {'l': 'd/f'})])
y = merge('y', [x])";
const CORRUPT_FILE: &str = "chmod u+w result/d/f; echo BROKEN > result/d/f; chmod u-w result/d/f";

#[test]
fn each_kind_of_corruption_is_reported_and_repaired() {
    let project = Project::with_bash_seed();
    project.write_recipe(RECIPE).run("realise t/x").assert_success();
    for (corrupting_script, expected_message) in [
        (CORRUPT_FILE, "-x/d/f: its contents have changed"),
        ("chmod u+x result/o", "-other/o: its mode is 544, not 444"),
        ("chmod u+w result/d; rm result/d/f", "-x/d/f: it is missing"),
        ("chmod u+w result/d; mkfifo result/d/$'a\\nb'", "-x/d/a\\nb: it is not in the manifest"),
        ("chmod u+w result/; ln -sfn d//f result/l", "-x/l: its contents have changed"),
        ("chmod u+w result/; rm -f result/o; mkfifo result/o", "-x/o: it should be a file"),
        ("chmod -R u+w store/outputs/*-links; rm -r store/outputs/*-links", "-links: it is missing"),
        ("rm store/info/*-part", "-part: it is missing"),
        ("truncate -s -3 store/info/*-x", "-x: it is malformed"),
        ("echo > $(ls store/info/*-x)", "-x: it is malformed"),
    ] {
        project.run_shell(corrupting_script).assert_success();
        project.run("verify").assert_exit(1, &["verify --repair"]).assert_stdout(&[expected_message]);
        project.run("verify result").assert_exit(1, &[]).assert_stdout(&[expected_message]);
        project.run("verify --repair").assert_success().assert_stdout(&["repaired"]);
        project.run("verify").assert_exit(0, &["no corruption in 5 outputs"]);
        assert_eq!(project.read("result/l"), "intact\n");
    }
}

#[test]
fn repair_restores_every_merge_that_shares_the_file_from_any_directory() {
    let project = Project::with_bash_seed();
    project.write_recipe(RECIPE).run("realise t/x t/y").assert_success();
    project.run_shell(&format!("$TCSTORE gc --runtime-only; {CORRUPT_FILE}; mkdir elsewhere")).assert_success();
    let report = project.run_shell("cd elsewhere; $TCSTORE verify --repair --json -j1").assert_exit(0, &["t/part"]);
    assert!(!report.stderr.contains("t/other"), "{}", report.stderr);
    assert_eq!(report.parse_json()["repaired"].as_array().unwrap().len(), 3);
    let get_inode = |path| project.path(path).metadata().unwrap().ino();
    assert_eq!(project.read("result-2/d/f"), "intact\n");
    assert_eq!(get_inode("result/d/f"), get_inode("result-2/d/f"));
}

#[test]
fn unrooted_output_is_rebuilt_from_the_current_definitions() {
    let project = Project::with_bash_seed();
    project
        .write_recipe(RECIPE)
        .run_shell(&format!("ln -s $($TCSTORE realise --no-link t/x) result; {CORRUPT_FILE}"))
        .assert_success();
    project.run("verify --repair").assert_success();
    assert_eq!(project.read("result/d/f"), "intact\n");
}

#[test]
fn irreparable_output_is_kept_while_a_link_needs_it() {
    let project = Project::with_bash_seed();
    project.write_recipe(RECIPE).run_shell(&format!("$TCSTORE realise t/x; {CORRUPT_FILE}")).assert_success();
    project
        .write_recipe(&RECIPE.replace("intact", "new"))
        .run("verify --repair")
        .assert_exit(1, &["could not be repaired", "-part/f"]);
    assert_eq!(project.read("result/o"), "other\n");
    project
        .run_shell("rm result; $TCSTORE verify --repair")
        .assert_success()
        .assert_stdout(&["-part, which no link needs"]);
    assert_eq!(project.list_output_names(), ["bash", "links", "other"]);
}

#[test]
fn repair_substitutes_from_a_cache_with_no_build() {
    let builder = crate::support::cache::Builder::pushed();
    let client = builder.create_client();
    builder.download_attribute(&client, "t/kit", &builder.cache_path()).assert_success();
    client.run_shell("chmod u+w result/lib; echo ONE > result/lib").assert_success();
    client.run("verify").assert_exit(1, &[]);
    client
        .run(&format!("verify --repair --no-build --from {} --trust {}", builder.cache_path(), builder.key))
        .assert_success();
    client.run("verify").assert_success();
    assert_eq!(client.read("result/lib"), "one\n");
}
