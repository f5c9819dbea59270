use crate::support::Project;

#[test]
fn a_failure_shows_a_log_excerpt_and_the_location_of_the_log() {
    let project = Project::with_seed();
    project.write_stage(
        "seq 100\necho 'a.c:1: error: the cause'\nseq 200 300\ntouch /build/evidence\ngrep -q x /dev/null",
        "",
    );
    let texts = ["t/x failed", "error: the cause", "script line 5 failed: grep -q x", "tcstore log t/x", "kept in"];
    let run = project.run("realise --keep-failed t/x").assert_exit(1, &texts);
    assert!(!run.stderr.contains("250") || run.stderr.lines().count() < 25, "{}", run.stderr);
    assert!(run.stdout.is_empty() && !project.path("result").exists());
    assert!(project.path("store/kept/x/build/evidence").exists());
    project.run("log t/x").assert_success().assert_stdout(&["1\n2\n", "\n250\n"]);
}

#[test]
fn a_huge_log_keeps_its_start_and_its_end() {
    let project = Project::with_seed();
    project.write_stage("echo first; head -c 40M /dev/zero; echo last", "").run("realise t/x").assert_success();
    let log = project.run("log t/x").assert_success().assert_stdout(&["tcstore omitted"]).stdout;
    assert!(log.starts_with("first\n") && log.ends_with("last\n") && log.len() < 33 << 20);
}

#[test]
fn list_and_show_describe_recipes() {
    let project = Project::with_seed();
    project.write_recipe("_hidden = files('h')\nnumber = 1\nx = derivation(name = 'x', srcs = {'h': _hidden}, script = 'true')\nset = {'a': files('a')}");
    assert_eq!(project.run("list t/").assert_success().stdout, "t/set/a\nt/x\n");
    project.run("list").assert_success().assert_stdout(&["pkgs/cross/aarch64/gcc\n"]);
    project.run("show t/x").assert_success().assert_stdout(&["out: (not yet)", "/src/h: h", "script: true"]);
    project.run("log t/x").assert_exit(1, &["no log"]);
    project.run("closure t/x").assert_exit(1, &["not built"]);
    let path = project.run("realize t/x").assert_success().stdout;
    assert_eq!(project.run("show --json t/x").assert_success().parse_json()["outputs"]["out"], path.trim());
    project.run("doctor").assert_stdout(&["ok  sandbox"]);
}

#[test]
fn a_link_replaces_only_an_earlier_link() {
    let project = Project::new();
    project.write_recipe("a = files('a', {'f': 'a'})\nb = files('b', {'f': 'b'})").write("existing", "mine");
    project.run("realise --no-link t/a").assert_success();
    assert!(!project.path("result").exists() && project.list_names("store/roots").is_empty());
    for name in ["a", "b"] {
        project.run(&format!("realise t/{name}")).assert_success();
        assert_eq!(project.read("result/f"), name);
    }
    project.run("realise -o existing t/a").assert_exit(2, &["is not a link to an output"]);
    project.run("realise -o no/directory t/a").assert_exit(2, &["cannot create the link"]);
    assert_eq!(project.read("existing"), "mine");
}

#[test]
fn the_trace_has_stages_and_phases() {
    let project = Project::with_seed();
    project.write_stage("true", "").run("realise --trace trace.json t/x").assert_success();
    let events: Vec<serde_json::Value> = serde_json::from_str(&project.read("trace.json")).unwrap();
    for name in ["t/x", "script", "commit", "sync"] {
        let phases: Vec<_> = events.iter().filter(|event| event["name"] == name).map(|event| &event["ph"]).collect();
        assert!(phases.starts_with(&[&"B".into(), &"E".into()]), "{name}: {phases:?}");
    }
}

#[test]
fn progress_reports_the_time_remaining_from_an_earlier_build() {
    let project = Project::with_seed();
    assert!(!project.write_stage("sleep 1.5", "").run("realise t/x").assert_success().stderr.contains("remaining"));
    project.write_stage("true", "").run("realise t/x").assert_exit(0, &["s remaining"]);
}

#[test]
fn a_terminal_gets_live_progress() {
    let project = Project::with_seed();
    project.write_stage("echo the last line; sleep 0.5", "");
    project
        .run_shell("TERM=xterm script -qec 'stty cols 100 rows 20; $TCSTORE realise t/x' /dev/null")
        .assert_success()
        .assert_stdout(&["building t/x", "the last line", "built t/x"]);
}

#[test]
fn build_is_realise_and_a_profile_name_gets_its_attribute_suggested() {
    let project = Project::new();
    project.write_recipe("x = files('x', {'f': 'text'})").run("build t/x").assert_success();
    assert_eq!(project.read("result/f"), "text");
    project.run("build aarch64").assert_exit(2, &["pkgs/cross/aarch64/gcc"]);
}

#[test]
fn help_groups_every_command_and_fits_the_terminal() {
    let project = Project::new();
    let help = project
        .run_shell("TCSTORE_STORE=s COLUMNS=60 $TCSTORE --help")
        .assert_success()
        .assert_stdout(&["\nTroubleshoot:\n", "\nGlobal options:\n"])
        .stdout;
    assert!(help.lines().all(|line| line.chars().count() <= 60), "{help}");
    project.run("man pages").assert_success();
    let pages = project.list_names("pages");
    let commands: Vec<_> = pages.iter().filter_map(|page| page.strip_circumfix("tcstore-", ".1")).collect();
    let is_nested = |command: &&str| ["key-", "roots-", "target-"].iter().any(|parent| command.starts_with(parent));
    assert!(commands.len() > 30, "{pages:?}");
    for command in commands.into_iter().filter(|command| !is_nested(command)) {
        assert!(help.contains(&format!("\n  {command}")), "no {command} in:\n{help}");
    }
}

#[test]
fn progress_names_the_attribute_that_an_unnamed_stage_is_for() {
    let project = Project::with_seed();
    project.write_recipe("x = merge('x', [derivation(name = 'names', script = 'true')])");
    project.run("realise t/x").assert_exit(0, &["building names for t/x\n", "built names for t/x in"]);
}
