use crate::support::{Project, count_processes, wait_until};
use nix::sys::signal::Signal;
use std::os::unix::process::ExitStatusExt;

#[test]
fn termination_signal_kills_the_build_and_keeps_finished_stages() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let marker = format!("sleeper-{}-{signal}", std::process::id());
        let project = Project::with_seed();
        project.write_recipe(&format!(
            "done = derivation(name = 'done', script = 'echo > $out/f')\n\
             x = derivation(name = 'x', srcs = {{'a': done}}, script = 'echo started; exec -a {marker} sleep 1000')"
        ));
        let mut running = project.start_until("realise -v t/x", "x> started");
        wait_until("the script is running", || count_processes(&marker) == 1);
        running.send_signal(signal);
        assert_eq!(running.0.wait().unwrap().signal(), Some(signal as i32));
        wait_until("the script has terminated", || count_processes(&marker) == 0);
        assert!(project.realise_and_list_built("t/done").is_empty());
        assert!(project.list_names("store/tmp").is_empty());
    }
}

#[test]
fn ignored_signal_stays_ignored() {
    let project = Project::with_seed();
    project.write_stage("touch $out/waiting; echo started; until [ -e $out/release ]; do sleep 0.01; done", "");
    project
        .run_shell(
            "nohup $TCSTORE realise -v t/x 2> stderr &
            until grep -qs 'x> started' stderr; do kill -0 $!; sleep 0.01; done
            kill -HUP $!
            touch \"$(find store/tmp -name waiting -printf %h)/release\"
            wait $!",
        )
        .assert_success();
}

#[test]
fn second_process_waits_for_the_build_lock_and_prints_the_owner_pid() {
    let project = Project::with_seed();
    project.write_stage("echo started; sleep 0.5; date +%N > $out/f", "");
    let mut first = project.start_until("realise -v t/x", "x> started");
    first.send_signal(Signal::SIGSTOP);
    let mut second = project.start_until("realise -o second t/x", &format!("waiting for process {}", first.0.id()));
    first.send_signal(Signal::SIGCONT);
    assert_eq!(first.0.wait().unwrap().code(), Some(0));
    assert_eq!(second.0.wait().unwrap().code(), Some(0));
    assert_eq!(project.read("result/f"), project.read("second/f"));
}

#[test]
fn timeouts_fail_the_stage() {
    let project = Project::with_seed();
    let endless_output = "while :; do echo; sleep 0.05; done";
    project
        .write_stage(endless_output, "timeout = 1")
        .run("realise t/x")
        .assert_exit(1, &["ran for more than 1 s (timeout = 1)"]);
    project
        .write_stage("exec >&- 2>&-; sleep 1000", "")
        .run("realise --max-silence 1 t/x")
        .assert_exit(1, &["produced no output for 1 s (max_silence = 1)"]);
}

#[test]
fn failure_cancels_concurrent_stages() {
    let project = Project::with_seed();
    project.write_recipe(
        "slow = derivation(name = 'slow', script = 'sleep 1000')\nbad = derivation(name = 'bad', script = 'false')",
    );
    let run = project.run("realise -j2 --timeout 100 t/slow t/bad").assert_exit(1, &["t/bad failed"]);
    assert!(!run.stderr.contains("t/slow failed"), "{}", run.stderr);
}
