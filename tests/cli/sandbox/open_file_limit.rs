use crate::support::Project;

#[test]
fn concurrent_stages_may_exceed_the_soft_limit() {
    let project = Project::with_seed();
    project.write_recipe(
        "x = merge('x', [derivation(name = 's%d' % i, script = 'sleep 1; ulimit -Sn > $out/%d' % i) for i in range(24)])",
    );
    project.run_shell("ulimit -Sn 64; $TCSTORE realise -j24 --build-dir disk t/x").assert_success();
    assert_eq!(project.list_names("result").len(), 24);
    assert_eq!(project.read("result/23"), "1024\n");
}

#[test]
fn run_passes_the_original_limit_and_signal_state_to_its_command() {
    let project = Project::new();
    project.write_recipe(r#"x = files('x', {'share/tcstore/env.json': '{"path": [], "variables": {}}'})"#);
    let print_state = "grep -hE '^(Max open files|SigBlk|SigIgn)' /proc/self/limits /proc/self/status";
    let expected = project.run_shell(&format!("ulimit -Sn 500; {print_state}")).assert_success().stdout;
    let actual =
        project.run_shell(&format!("ulimit -Sn 500; $TCSTORE run t/x -- {print_state}")).assert_success().stdout;
    assert_eq!(actual, expected);
}
