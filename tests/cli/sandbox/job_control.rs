//! Ctrl-Z, `fg`, `bg` and Ctrl-C, typed into an interactive bash on a pty.

use crate::support::{ChildGuard, Project, count_processes, wait_until};
use nix::{
    pty::openpty,
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use std::{
    fs::{self, File},
    io::{Read, Write},
    os::unix::process::ExitStatusExt,
    sync::{Arc, Mutex},
};

const CTRL_C: &str = "\x03";
const CTRL_Z: &str = "\x1a";
const PROMPT: &str = "<prompt>";

struct InteractiveShell {
    master: File,
    unread_output: Arc<Mutex<String>>,
    _process: ChildGuard,
}

impl InteractiveShell {
    fn spawn(project: &Project) -> Self {
        let pty = openpty(None, None).unwrap();
        // Unlike openpty's descriptors, the duplicates are close-on-exec.
        let master = File::from(pty.master.try_clone().unwrap());
        let slave = pty.slave.try_clone().unwrap();
        drop(pty);
        let mut command = project.create_command("setsid");
        command.args(["--ctty", "env", "--default-signal", "bash", "--norc", "--noediting", "--noprofile", "-i"]);
        command.env("PS1", PROMPT).env("HISTFILE", "");
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        let process = ChildGuard(command.spawn().unwrap());

        let unread_output = Arc::new(Mutex::new(String::new()));
        let output = unread_output.clone();
        let mut reader = master.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(byte_count @ 1..) = reader.read(&mut buffer) {
                let text = String::from_utf8_lossy(&buffer[..byte_count]);
                // The test harness shows this transcript if the test fails.
                print!("{text}");
                output.lock().unwrap().push_str(&text);
            }
        });
        let shell = Self { master, unread_output, _process: process };
        shell.wait_for_output(PROMPT);
        shell
    }

    fn send_input(&self, input: &str) {
        (&self.master).write_all(input.as_bytes()).unwrap();
    }

    /// Consumes and returns the output up to the next occurrence of `expected`.
    #[track_caller]
    fn wait_for_output(&self, expected: &str) -> String {
        wait_until(&format!("the terminal shows {expected:?}"), || {
            self.unread_output.lock().unwrap().contains(expected)
        });
        let mut output = self.unread_output.lock().unwrap();
        let end = output.find(expected).unwrap() + expected.len();
        output.drain(..end).collect()
    }

    /// Sends `input`, waits for the next prompt, and checks `$?`.
    #[track_caller]
    fn assert_status_after(&self, input: &str, expected_status: i32) {
        self.send_input(input);
        self.wait_for_output(PROMPT);
        self.send_input("echo \"status=$?.\"\n");
        let output = self.wait_for_output(PROMPT);
        assert!(output.contains(&format!("status={expected_status}.")), "{output}");
    }
}

fn to_shell_status(signal: Signal) -> i32 {
    128 + signal as i32
}

/// Returns a process name that is unique to one test.
fn create_marker(project: &Project) -> String {
    format!("worker{}", project.root.file_name().unwrap().display())
}

/// Returns the PID and state letter of each process whose `argv[0]` is `marker`.
fn list_marked_processes(marker: &str) -> Vec<(Pid, char)> {
    let read_process = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let command_line = fs::read_to_string(entry.path().join("cmdline")).ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let state = stat.rsplit_once(") ")?.1.chars().next()?;
        (command_line.split('\0').next() == Some(marker)).then_some((pid, state))
    };
    fs::read_dir("/proc").unwrap().filter_map(|entry| read_process(entry.ok()?)).collect()
}

/// Returns the number of marked processes that are stopped, and the number that are not.
fn count_stopped_and_running(marker: &str) -> (usize, usize) {
    let processes = list_marked_processes(marker);
    let stopped_count = processes.iter().filter(|(_, state)| *state == 'T').count();
    (stopped_count, processes.len() - stopped_count)
}

/// Defines `t/a` and `t/b`. Each runs two marked processes, one in a new session, until they are killed.
fn write_blocking_stages(project: &Project, marker: &str) {
    let worker = format!("bash -c 'exec -a {marker} sleep 1000'");
    // The seed has no setsid(1).
    let setsid_source =
        "#include <unistd.h>\nint main(int argc, char **argv) { return setsid() < 0 || execvp(argv[1], argv + 1); }";
    let script =
        format!("cc -xc -o setsid - <<< '{setsid_source}'\n./setsid {worker} &\n{worker} &\nwait\ntouch $out/done");
    project.write("defs/x.sh", script);
    project.write_recipe(
        "a = derivation(name = 'a', script = read('x.sh'))\nb = derivation(name = 'b', script = read('x.sh'))",
    );
}

/// Starts both blocking stages in the foreground, and returns when their processes run.
fn start_foreground_build(project: &Project, marker: &str) -> InteractiveShell {
    write_blocking_stages(project, marker);
    let shell = InteractiveShell::spawn(project);
    shell.send_input("$TCSTORE realise -j2 t/a t/b\n");
    wait_until("both stages are running", || count_stopped_and_running(marker) == (0, 4));
    shell
}

fn kill_marked_processes(marker: &str) {
    for (pid, _) in list_marked_processes(marker) {
        kill(pid, Signal::SIGKILL).unwrap();
    }
}

#[test]
fn ctrl_z_stops_every_sandboxed_process_and_fg_resumes_them() {
    let project = Project::with_seed();
    let marker = create_marker(&project);
    let shell = start_foreground_build(&project, &marker);
    for _ in 0..3 {
        shell.assert_status_after(CTRL_Z, to_shell_status(Signal::SIGTSTP));
        assert_eq!(count_stopped_and_running(&marker), (4, 0));
        shell.send_input("fg\n");
        wait_until("the stages have resumed", || count_stopped_and_running(&marker) == (0, 4));
    }
    kill_marked_processes(&marker);
    shell.assert_status_after("", 0);
    assert!(project.path("result/done").exists());
}

#[test]
fn ctrl_z_stops_a_build_that_forks_continuously() {
    let project = Project::with_seed();
    let marker = create_marker(&project);
    let fork_loop = "while :; do (:; (:; :); :); done";
    project.write_stage(&format!("for _ in 1 2 3; do (exec -a {marker} bash -c '{fork_loop}') & done; wait"), "");
    let shell = InteractiveShell::spawn(&project);
    shell.send_input("$TCSTORE realise t/x\n");
    for _ in 0..5 {
        wait_until("the loops are running", || matches!(count_stopped_and_running(&marker), (0, 3..)));
        shell.assert_status_after(CTRL_Z, to_shell_status(Signal::SIGTSTP));
        assert!(matches!(count_stopped_and_running(&marker), (3.., 0)));
        shell.send_input("fg\n");
    }
    wait_until("the loops are running", || matches!(count_stopped_and_running(&marker), (0, 3..)));
    shell.assert_status_after(CTRL_C, to_shell_status(Signal::SIGINT));
    wait_until("no sandboxed process remains", || count_processes(&marker) == 0);
}

#[test]
fn a_suspension_does_not_count_towards_timeouts() {
    let project = Project::with_seed();
    let marker = create_marker(&project);
    let script = format!("(exec -a {marker} sleep 1000) || sleep 0.3; touch $out/done");
    project.write_stage(&script, "timeout = 8");
    let shell = InteractiveShell::spawn(&project);
    shell.send_input("$TCSTORE realise --max-silence 8 t/x\n");
    wait_until("the script is running", || count_stopped_and_running(&marker) == (0, 1));
    shell.assert_status_after(CTRL_Z, to_shell_status(Signal::SIGTSTP));
    std::thread::sleep(std::time::Duration::from_secs(9));
    kill_marked_processes(&marker);
    shell.assert_status_after("fg\n", 0);
    assert!(project.path("result/done").exists());
}

#[test]
fn resuming_does_not_continue_a_process_that_was_already_stopped() {
    let project = Project::with_seed();
    let marker = create_marker(&project);
    let shell = start_foreground_build(&project, &marker);
    kill(list_marked_processes(&marker)[0].0, Signal::SIGSTOP).unwrap();
    wait_until("one process has stopped", || count_stopped_and_running(&marker) == (1, 3));
    shell.assert_status_after(CTRL_Z, to_shell_status(Signal::SIGTSTP));
    shell.assert_status_after("bg\n", 0);
    wait_until("the other processes have resumed", || count_stopped_and_running(&marker) == (1, 3));
    kill_marked_processes(&marker);
    shell.assert_status_after("wait %1\n", 0);
}

#[test]
fn killing_a_suspended_build_leaves_no_process() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let project = Project::with_seed();
        let marker = create_marker(&project);
        let shell = start_foreground_build(&project, &marker);
        shell.assert_status_after(CTRL_Z, to_shell_status(Signal::SIGTSTP));
        shell.assert_status_after(&format!("kill -s {signal} %1\n"), 0);
        wait_until("no sandboxed process remains", || count_processes(&marker) == 0);
    }
}

#[test]
fn background_output_under_tostop_suspends_the_build() {
    let project = Project::with_seed();
    let marker = create_marker(&project);
    let shell = start_foreground_build(&project, &marker);
    shell.assert_status_after(CTRL_Z, to_shell_status(Signal::SIGTSTP));
    shell.assert_status_after("stty tostop; bg\n", 0);
    wait_until("the stages have resumed", || count_stopped_and_running(&marker) == (0, 4));

    // One stage completes, so tcstore writes its progress to the terminal.
    let mut processes = list_marked_processes(&marker);
    processes.sort_by_key(|(pid, _)| fs::read_link(format!("/proc/{pid}/ns/pid")).unwrap());
    for (pid, _) in &processes[..2] {
        kill(*pid, Signal::SIGKILL).unwrap();
    }
    shell.assert_status_after("wait %1\n", to_shell_status(Signal::SIGTTOU));
    assert_eq!(count_stopped_and_running(&marker), (2, 0));

    shell.send_input("fg\n");
    wait_until("the other stage has resumed", || count_stopped_and_running(&marker) == (0, 2));
    kill_marked_processes(&marker);
    shell.assert_status_after("", 0);
}

#[test]
fn sigstop_stops_every_thread_of_tcstore() {
    let project = Project::with_seed();
    project.write_stage("echo started; sleep 1000", "");
    let mut running = project.start_until("realise -v t/x", "x> started");
    running.send_signal(Signal::SIGSTOP);
    wait_until("all threads have stopped", || {
        let mut threads = fs::read_dir(format!("/proc/{}/task", running.0.id())).unwrap();
        threads.all(|thread| {
            fs::read_to_string(thread.unwrap().path().join("stat")).is_ok_and(|stat| stat.contains(") T "))
        })
    });
    running.send_signal(Signal::SIGTERM);
    running.send_signal(Signal::SIGCONT);
    assert_eq!(running.0.wait().unwrap().signal(), Some(Signal::SIGTERM as i32));
}

#[test]
fn ctrl_z_suspends_a_debug_command_without_a_pty() {
    let project = Project::with_seed();
    let marker = create_marker(&project);
    project.write_stage("true", "");
    let shell = InteractiveShell::spawn(&project);
    shell.send_input(&format!("$TCSTORE debug t/x -- bash -c 'exec -a {marker} sleep 1000' < /dev/null\n"));
    wait_until("the command is running", || count_stopped_and_running(&marker) == (0, 1));
    shell.assert_status_after(CTRL_Z, to_shell_status(Signal::SIGTSTP));
    assert_eq!(count_stopped_and_running(&marker), (1, 0));
    shell.send_input("fg\n");
    wait_until("the command has resumed", || count_stopped_and_running(&marker) == (0, 1));
    shell.assert_status_after(CTRL_C, to_shell_status(Signal::SIGINT));
}

#[test]
fn ctrl_c_terminates_apt_get() {
    let project = Project::new();
    let marker = create_marker(&project);
    project.write("bin/apt-get", format!("#!/bin/bash\nexec -a {marker} sleep 200\n"));
    project.run_shell("chmod +x bin/apt-get").assert_success();
    let shell = InteractiveShell::spawn(&project);
    shell.send_input("PATH=$PWD/bin:$PATH $TCSTORE realise seed/default\n");
    wait_until("apt-get is running", || !list_marked_processes(&marker).is_empty());
    let status = fs::read_to_string(format!("/proc/{}/status", list_marked_processes(&marker)[0].0)).unwrap();
    assert!(status.contains("SigBlk:\t0000000000000000"), "{status}");
    shell.assert_status_after(CTRL_C, to_shell_status(Signal::SIGINT));
    wait_until("apt-get has terminated", || count_processes(&marker) == 0);
}
