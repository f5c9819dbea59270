use crate::support::Project;

fn format_chain_recipe(first: &str) -> String {
    format!(
        "greeting = derivation(name = 'greeting', script = '{first}')\n\
         shout = derivation(name = 'shout', srcs = {{'words': greeting}}, env = {{'FROM': 'a-z'}},\n\
             script = 'tr $FROM A-Z < /src/words/text > $out/text')"
    )
}

#[test]
fn only_what_changed_is_built() {
    let project = Project::with_seed();
    assert_eq!(
        project.write_recipe(&format_chain_recipe("echo hi > $out/text")).realise_and_list_built("t/shout"),
        ["t/greeting", "t/shout"]
    );
    assert_eq!(project.read("result/text"), "HI\n");
    assert!(project.realise_and_list_built("t/shout").is_empty());

    project.write_recipe(&format_chain_recipe("echo hi > $out/text # a comment"));
    assert_eq!(
        project.run("realise --dry-run t/shout").assert_success().stdout,
        "will build t/greeting\nmay build t/shout\n"
    );
    assert_eq!(project.realise_and_list_built("t/shout"), ["t/greeting"]);

    assert_eq!(
        project.write_recipe(&format_chain_recipe("echo ho > $out/text")).realise_and_list_built("t/shout"),
        ["t/greeting", "t/shout"]
    );
    assert_eq!(project.read("result/text"), "HO\n");
}

#[test]
fn an_inputs_name_does_not_count_but_a_local_file_does() {
    let project = Project::with_seed();
    project.write("defs/one/text", "a").write("defs/two/text", "a").write("defs/two/.git/HEAD", "x");
    let use_directory =
        |directory| project.write_stage("cp /src/in/text $out", &format!("srcs = {{'in': local('{directory}')}}"));
    assert_eq!(use_directory("one").realise_and_list_built("t/x"), ["t/x"]);
    assert!(use_directory("two").realise_and_list_built("t/x").is_empty());
    assert_eq!(project.write("defs/two/text", "b").realise_and_list_built("t/x"), ["t/x"]);
    assert_eq!(project.read("result/text"), "b");
}

#[test]
fn a_missing_input_is_rebuilt_only_when_it_is_needed() {
    let project = Project::with_seed();
    project.write_recipe(&format_chain_recipe("echo hi > $out/text")).realise_and_list_built("t/shout");
    project.run_shell("rm store/info/*-greeting").assert_success();
    assert!(project.realise_and_list_built("t/shout").is_empty());
    project.run_shell("rm store/info/*-shout").assert_success();
    assert_eq!(project.realise_and_list_built("t/shout"), ["t/greeting", "t/shout"]);
}

#[test]
fn a_stage_that_is_not_reproducible_can_be_collected_and_built_again() {
    let project = Project::with_bash_seed();
    project.write_recipe(
        "noise = derivation(name = 'noise', script = 'echo $SRANDOM$SRANDOM > $out/text')\n\
         copy = derivation(name = 'copy', srcs = {'a': noise}, script = 'echo $(< /src/a/text) > $out/text')",
    );
    project.realise_and_list_built("t/copy");
    let first = project.read("result/text");
    project.run("gc --runtime-only").assert_success();
    project.run("realise t/copy t/noise").assert_exit(0, &["t/noise is not reproducible"]);
    assert_ne!(project.read("result/text"), first);
    assert_eq!(project.read("result/text"), project.read("result-2/text"));
    assert!(project.realise_and_list_built("t/copy").is_empty());
    project.run_shell("rm result result-2; $TCSTORE gc").assert_success();
    assert_eq!(project.realise_and_list_built("t/copy"), ["t/copy", "t/noise"]);
}

#[test]
fn two_stages_with_one_key_are_built_once() {
    let project = Project::with_seed();
    project.write_recipe(
        "def _copy(name): return derivation(name = 'copy', srcs = {'a': files(name, {'f': 'x'})}, script = 'date +%N > $out/f')\n\
         a = _copy('a')\nb = _copy('b')",
    );
    assert_eq!(project.realise_and_list_built("-j2 t/a t/b").len(), 1);
    assert_eq!(project.read("result/f"), project.read("result-2/f"));
}

#[test]
fn keep_going_builds_what_does_not_depend_on_a_failure() {
    let project = Project::with_seed();
    project.write_recipe(
        "bad = derivation(name = 'bad', script = 'exit 3')\n\
         after = derivation(name = 'after', srcs = {'a': bad}, script = 'true')\n\
         good = derivation(name = 'good', script = 'true')",
    );
    let stopped = project
        .run("realise --json -j1 t/after t/good")
        .assert_exit(1, &["t/bad failed: build script exited with code 3"]);
    assert_eq!(stopped.parse_json()["built"], serde_json::json!([]));
    let continued = project.run("realise --json -j1 --keep-going t/after t/good").assert_exit(1, &["t/bad failed"]);
    assert_eq!(continued.parse_json()["built"], serde_json::json!(["t/good"]));
}
