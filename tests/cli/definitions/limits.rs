use crate::support::Project;

#[test]
fn limit_errors_name_the_recipe() {
    let project = Project::new();
    let stack_limit = "MiB of stack";
    for (recipe, message) in [
        (format!("x = {}{}", "[".repeat(200_000), "]".repeat(200_000)), stack_limit),
        (format!("x = {}1", "not ".repeat(200_000)), stack_limit),
        (format!("x = 1{}", "+1".repeat(200_000)), stack_limit),
        ("x = []\nfor _ in range(200000):\n  x = [x]".into(), stack_limit),
        ("x = 'many bytes' * 2000000000".into(), "MiB of memory"),
        ("x = [0] * 2000000000".into(), "MiB of memory"),
        ("x = {}\nx.update({str(i): x for i in range(1000)})".into(), "more values than the limit"),
        ("s = ('x' * 1000) * 100\nx = [s + str(i) for i in range(10000)]".into(), "Heap memory limit"),
        ("def f():\n  f()\nf()".into(), "call stack"),
        ("#".repeat(17 << 20), "limit of 16 MiB"),
        ("x = files('n' * 129)".into(), "1 to 128"),
        ("x = files('x', {'n' * 256: ''})".into(), "255 bytes per name"),
        ("x = files('x', {'d/' * 256 + 'f': ''})".into(), "256 levels"),
    ] {
        let run = project.write_recipe(&recipe).run("realise t/x").assert_exit(2, &[message]);
        assert!(run.stderr.contains("defs/t.star") || run.stderr.contains("`t/x`"), "{}", run.stderr);
    }
}

#[test]
fn the_load_depth_error_names_the_first_and_last_file() {
    let project = Project::new();
    for index in 0..70 {
        project.write(&format!("defs/l{index}.star"), format!("load('l{}.star', 'x')", index + 1));
    }
    project.run("realise l0/x").assert_exit(2, &["defs/l64.star", "defs/l0.star", "limit of 64 files"]);
}

#[test]
fn a_deeply_nested_profile_is_rejected() {
    let project = Project::new();
    project.write("defs/targets/p.toml", format!("triple = {}", "[".repeat(100_000)));
    project.run("list pkgs/cross/p").assert_exit(2, &["defs/targets/p.toml"]);
}

#[test]
fn a_build_does_not_inherit_the_limits_of_evaluation() {
    let project = Project::with_bash_seed();
    project.write_stage("ulimit -d > $out/limit", "").run("realise t/x").assert_success();
    assert_eq!(project.read("result/limit"), project.run_shell("ulimit -d").assert_success().stdout);
}

#[test]
fn an_output_that_is_too_deep_fails_and_leaves_no_scratch_files() {
    let project = Project::with_seed();
    project
        .write_stage("mkdir -p $out/$(printf 'd/%.0s' {1..3000})", "")
        .run("realise t/x")
        .assert_exit(1, &["256 levels"]);
    assert!(project.list_names("store/tmp").is_empty());
}

#[test]
fn a_log_is_capped_and_compressed() {
    let project = Project::with_seed();
    project.write_stage("echo first; head -c 34M /dev/zero; echo last", "").run("realise t/x").assert_success();
    let log = project.run("log t/x").assert_success().stdout;
    assert!(log.len() < 33 << 20 && log.starts_with("first") && log.ends_with("last\n") && log.len() > 16 << 20);
    assert_eq!(project.run_shell("find store/logs -type f -size -100k | wc -l").assert_success().stdout, "1\n");
}
