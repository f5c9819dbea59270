use crate::support::Project;
use nix::sys::signal::Signal;

const RECIPE: &str = "
source = files('source', {'f': 'text'})
library = files('library', {'l': 'library'})
x = derivation(name = 'x', srcs = {'s': source}, refs = [library], script = 'echo log; echo $(</src/s/f) > $out/f')
unrooted = derivation(name = 'unrooted', script = 'echo log; echo unrooted > $out/f')";

#[test]
fn root_keeps_its_build_inputs_until_it_is_removed() {
    let project = Project::with_bash_seed();
    project
        .write_recipe(RECIPE)
        .run_shell("$TCSTORE realise t/x; $TCSTORE realise --no-link t/unrooted")
        .assert_success();
    let list_store = || project.run_shell("find store | sort").assert_success().stdout;
    let initial_listing = list_store();
    let dry_run_report = project.run("gc --dry-run --json").assert_success().parse_json();
    assert_eq!(list_store(), initial_listing);
    assert_eq!(project.run("gc --json").assert_success().parse_json(), dry_run_report);
    assert_eq!(project.list_output_names(), ["bash", "library", "source", "x"]);
    assert_eq!(project.run("log t/x").assert_success().stdout, "log\n");

    project.run("gc --runtime-only").assert_success().assert_stdout(&["2 outputs"]);
    assert_eq!(project.list_output_names(), ["library", "x"]);
    assert!(project.realise_and_list_built("t/x").is_empty());

    project.run("roots").assert_success().assert_stdout(&["/result  t/x  "]);
    project.run("roots remove defs").assert_exit(2, &["defs is not a root"]);
    project.run("roots remove result").assert_success();
    project.run("gc").assert_success();
    assert_eq!(project.run_shell("find store -mindepth 2 ! -path 'store/files/?'").assert_success().stdout, "");
    assert_eq!(project.realise_and_list_built("t/x"), ["t/x"]);
}

fn create_three_outputs_with_a_shared_file() -> Project {
    let project = Project::new();
    project.write_recipe(
        "o = {n: files(n, {'shared': 's' * 1000, 'own': n * 100}) for n in ['a', 'b', 'c']}\nm = merge('m', [o['a']])",
    );
    project.run("realise --no-link t/o/a t/o/b t/o/c").assert_success();
    project
        .run_shell("cd store/info; touch -d '9 days ago' *-a; touch -d '5 days ago' *-b; touch -d '1 day ago' *-c")
        .assert_success();
    project
}

#[test]
fn max_size_removes_the_least_recently_used_and_counts_shared_files_once() {
    let project = create_three_outputs_with_a_shared_file();
    let report = project.run("gc --json --max-size 1300").assert_success().parse_json();
    assert_eq!(report["kept"], 3);
    assert_eq!(report["kept_bytes"], 1300);
    project.run("realise --no-link t/o/a").assert_success();
    project.run("gc --max-size 1.2K").assert_success().assert_stdout(&["freed 100 B: 1 output"]);
    assert_eq!(project.list_output_names(), ["a", "c"]);
    project.run("realise t/o/c").assert_success();
    project.run("gc --max-size 0").assert_exit(0, &["larger than --max-size"]);
    assert_eq!(project.list_output_names(), ["c"]);
}

#[test]
fn older_than_keeps_recently_used_outputs_and_their_closures() {
    let project = create_three_outputs_with_a_shared_file();
    project.run_shell("$TCSTORE realise --no-link t/m; touch -d '9 days ago' store/info/*-a").assert_success();
    project.run("gc --older-than 3d").assert_success();
    assert_eq!(project.list_output_names(), ["a", "c", "m"]);
    for invalid_option in ["--older-than 30", "--older-than 1y", "--max-size big", "--max-size 99999999999T"] {
        project.run(&format!("gc {invalid_option}")).assert_exit(2, &["give a number"]);
    }
}

#[test]
fn running_build_keeps_only_its_inputs() {
    let project = Project::with_seed();
    project.write_stage(
        "echo started; sleep 0.5; cat /src/s/f > $out/f",
        "srcs = {'s': merge('s', [files('part', {'f': 'text'})])}",
    );
    project.write("defs/unrooted.star", "x = files('unrooted')").run("realise --no-link unrooted/x").assert_success();
    let mut build = project.start_until("realise -v t/x", "x> started");
    build.send_signal(Signal::SIGSTOP);
    project.run("gc").assert_success().assert_stdout(&[": 1 output and", "running processes use"]);
    build.send_signal(Signal::SIGCONT);
    assert!(build.0.wait().unwrap().success());
    assert_eq!(project.read("result/f"), "text");
    project.run("verify result").assert_success();
}

#[test]
fn corrupt_root_or_info_file_prevents_any_removal() {
    for file in ["roots/*", "info/*-m"] {
        let project = Project::new();
        project.write_recipe("m = merge('m', [files('a', {'f': 'text'})])").run("realise t/m").assert_success();
        project.run_shell(&format!("sed -i 's/-[am]\"/-z\"/' store/{file}")).assert_success();
        project.run("gc").assert_exit(1, &["is corrupt"]);
        project.run("verify").assert_exit(1, &[]).assert_stdout(&["malformed"]);
        assert_eq!(project.list_output_names(), ["a", "m"]);
    }
}

#[test]
fn orphaned_directories_are_removed_regardless_of_mode_and_depth() {
    let project = Project::new();
    project
        .write_recipe("a = files('a', {'f': 'text'})")
        .write("external/f", "user data")
        .run("realise --no-link t/a")
        .assert_success();
    let create_deep_tree =
        "for _ in {1..25}; do mkdir -p $path; cd $path; done; mkdir unreadable; : > unreadable/f; chmod 0 unreadable";
    project
        .run_shell(&format!(
            "rm store/info/*; mkdir store/tmp/7 store/kept/x; ln -s $PWD/external store/kept/x/link; \
             cd store/tmp/7; path=$(printf 'd/%.0s' {{1..100}}); {create_deep_tree}"
        ))
        .assert_success();
    project.run_shell("ulimit -n 64; $TCSTORE gc").assert_success();
    assert_eq!(project.run_shell("find store/{outputs,tmp,kept,files/?} -mindepth 1").assert_success().stdout, "");
    assert_eq!(project.read("external/f"), "user data");
}

#[test]
fn many_outputs_are_removed_with_a_low_descriptor_limit() {
    let project = Project::new();
    project.write_recipe("all = merge('all', [files('f', {'d/%d' % n: str(n)}) for n in range(300)])");
    project.run("realise --no-link t/all").assert_success();
    project.run_shell("ulimit -n 32; $TCSTORE gc").assert_success().assert_stdout(&[": 301 outputs"]);
    assert_eq!(project.run_shell("find store -mindepth 2 ! -path 'store/files/?'").assert_success().stdout, "");
}

#[test]
fn non_store_directory_is_rejected() {
    let project = Project::new();
    for command in ["gc", "verify", "roots"] {
        project.run(command).assert_exit(2, &["is not a store"]);
    }
    assert!(!project.store_path().exists());
    project.write("store/outputs/thesis.tex", "").run("gc").assert_exit(2, &["is not a store"]);
    project.run_shell("ln -s tcstore-2 store/format; $TCSTORE gc").assert_exit(2, &["format version 2"]);
    assert_eq!(project.list_names("store"), ["format", "outputs"]);
}
