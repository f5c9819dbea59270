use crate::support::{ChildGuard, Project, count_processes, wait_until};
use nix::{
    pty::openpty,
    sys::{signal::Signal, termios::tcgetattr},
};
use std::{
    fs::File,
    io::{Read, Write},
    os::fd::OwnedFd,
    sync::{Arc, Mutex},
};

const RECIPE: &str = "
words = derivation(name = 'words', script = 'echo hi > $out/text')
x = derivation(name = 'x', srcs = {'words': words}, env = {'A': 'b'}, script = read('x.sh'))
twin = derivation(name = 'x', script = 'false')
data = files('data')";

fn create_project(script: &str) -> Project {
    let project = Project::with_seed();
    project.write("defs/x.sh", script).write_recipe(RECIPE);
    project
}

#[test]
fn a_command_sees_what_the_script_sees_and_commits_nothing() {
    let project = create_project("env | grep -v '^_=\\|^SHLVL=' | sort; ls / /src/* /dev; id; pwd; touch $out/made");
    let debug_output =
        project.run("debug t/x -- bash /run/script").assert_success().assert_stdout(&["A=b\n", "text\n"]).stdout;
    assert!(
        project.list_output_names().contains(&"words".into()) && !project.list_output_names().contains(&"x".into())
    );
    assert!(project.list_names("store/tmp").is_empty());
    assert_eq!(project.realise_and_list_built("t/x"), ["t/x"]);
    assert_eq!(debug_output, project.run("log t/x").assert_success().stdout);
    project.run("debug t/x -- chmod u+w /src/words/text").assert_exit(1, &["Read-only"]);
}

#[test]
fn streams_arguments_and_the_exit_code_pass_through() {
    let project = create_project("false");
    let run = project
        .run_shell("echo 'cat /src/words/text; echo no >&2; exit 7' | $TCSTORE -q debug t/x")
        .assert_exit(7, &[]);
    assert_eq!((&*run.stdout, &*run.stderr), ("hi\n", "no\n"));
    let run = project.run_shell("$TCSTORE debug t/x -- printf '<%s>' '' '$A; b' $'\\n' {1..20}").assert_success();
    assert!(run.stdout.starts_with("<><$A; b><\n><1>") && run.stdout.ends_with("<20>"), "{}", run.stdout);
    project.run_shell("head -c 3M /dev/urandom > big; $TCSTORE debug t/x -- cat < big | cmp - big").assert_success();
    project.run_shell("$TCSTORE debug t/x -- yes | head -1").assert_success();
    project.run("debug t/x -- no-such-program").assert_exit(127, &["no-such-program"]);
    project.write("input", "mine").run_shell("$TCSTORE debug t/x -- sh -c 'echo lost > /dev/stdin' < input");
    assert_eq!(project.read("input"), "mine");
}

#[test]
fn make_gets_its_jobs() {
    let project = create_project("false");
    project.write("Makefile", "all: a b\na:; cat pipe\nb:; echo met > pipe\n");
    let run = project
        .run_shell("$TCSTORE debug -j2 t/x -- sh -c 'mkfifo pipe; timeout 60 make -sf -' < Makefile")
        .assert_success();
    assert_eq!(run.stdout, "met\n");
}

#[test]
fn it_works_in_the_directory_of_the_failure() {
    let project = create_project("touch evidence $out/half; false");
    project.run("realise t/x").assert_exit(1, &["`tcstore debug t/x`", "--keep-failed"]);
    project.run("realise -K t/x").assert_exit(1, &["`tcstore debug t/x` opens a shell there"]);
    project.run("debug t/x -- mv evidence /out/half /tmp").assert_exit(0, &["kept in"]);
    project.run("debug t/x -- touch more").assert_success();
    let list_files = |arguments: &str| project.run(&format!("debug {arguments} -- ls")).assert_success();
    assert_eq!(
        [list_files("t/x"), list_files("--fresh t/x"), list_files("t/twin")].map(|run| run.stdout),
        ["more\n", "", ""]
    );

    let debug_process = project.start_until("debug t/x -- sleep 600", "kept in");
    project.run("gc").assert_success();
    assert_eq!(project.list_names("store/kept"), ["x"]);
    drop(debug_process);

    project.write("defs/x.sh", "true");
    list_files("t/x").assert_exit(0, &["before the recipe"]).assert_stdout(&["more"]);
    project.run("realise t/x").assert_success();
    assert_eq!(list_files("t/x").stdout, "");
}

#[test]
fn it_requires_a_script_whose_inputs_build() {
    let project = create_project("true");
    project.run("debug t/data").assert_exit(2, &["runs no script"]);
    project
        .write_recipe(&RECIPE.replace("echo hi", "false"))
        .run("debug t/x -- true")
        .assert_exit(1, &["t/words failed"]);
}

/// tcstore, running on a pty that the test controls.
struct TerminalSession {
    tcstore: ChildGuard,
    pty_master: File,
    terminal: OwnedFd,
    screen: Arc<Mutex<String>>,
}

impl TerminalSession {
    fn new(project: &Project, line: &str) -> Self {
        let pty = openpty(None, None).unwrap();
        let mut command = project.create_command("bash");
        command.args(["-c", &format!("stty rows 31 cols 97; exec setsid -c env --default-signal $TCSTORE {line}")]);
        let clone_slave = || pty.slave.try_clone().unwrap();
        let tcstore =
            ChildGuard(command.stdin(clone_slave()).stdout(clone_slave()).stderr(clone_slave()).spawn().unwrap());
        let (pty_master, screen) = (File::from(pty.master), Arc::new(Mutex::new(String::new())));
        let (mut output, shared_screen) = (pty_master.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 1024];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shared_screen.lock().unwrap().push_str(&String::from_utf8_lossy(&buffer[..length]));
            }
        });
        Self { tcstore, pty_master, terminal: pty.slave, screen }
    }

    #[track_caller]
    fn type_and_expect(&mut self, keys: &str, text: &str) {
        self.pty_master.write_all(keys.as_bytes()).unwrap();
        wait_until(&format!("the screen showed {text:?}"), || {
            let mut screen = self.screen.lock().unwrap();
            screen.find(text).map(|start| drop(screen.drain(..start + text.len()))).is_some()
        });
    }

    fn is_raw(&self) -> bool {
        !tcgetattr(&self.terminal).unwrap().local_flags.contains(nix::sys::termios::LocalFlags::ICANON)
    }

    fn wait_for_exit(&mut self) -> Option<i32> {
        wait_until("tcstore ended", || self.tcstore.0.try_wait().unwrap().is_some());
        self.tcstore.0.wait().unwrap().code()
    }
}

#[test]
fn a_shell_has_a_terminal_of_its_own() {
    let project = create_project("false");
    let mut session = TerminalSession::new(&project, "debug t/x");
    session.type_and_expect("", "[sandbox] ~$ ");
    assert!(session.is_raw());
    session.type_and_expect("stty size < /dev/tty\r", "31 97");
    let outer_device = nix::sys::stat::fstat(&session.terminal).unwrap().st_rdev;
    session.type_and_expect(
        &format!("stat -Lc %r /proc/self/fd/[012] | grep -cx {outer_device} | sed s/^/shared=/\r"),
        "shared=0",
    );

    let mut resize = project.create_command("stty");
    assert!(resize.args(["rows", "40"]).stdin(session.terminal.try_clone().unwrap()).status().unwrap().success());
    session.type_and_expect("until stty size | grep ^40; do sleep 0.01; done\r", "40 97");

    session.type_and_expect("sh -c 'echo $A$A$A; exec sleep 600'\r", "bbb");
    session.type_and_expect("\x1a", "Stopped");
    session.type_and_expect("kill -9 %1; wait; sh -c 'echo $A$A$A; exec sleep 600'\r", "bbb");
    session.type_and_expect("\x03", "[sandbox]");
    session.type_and_expect("exit\r", "exit");
    assert_eq!((session.wait_for_exit(), session.is_raw()), (Some(130), false));
}

#[test]
fn signals_end_a_command_and_restore_the_terminal() {
    let project = create_project("false");
    let marker = format!("600.{}", std::process::id());
    let line = format!("debug t/x -- sh -c 'echo started; exec sleep {marker}'");
    for code in [130, 143] {
        let mut session = TerminalSession::new(&project, &line);
        session.type_and_expect("", "started");
        assert!(session.is_raw());
        if code == 130 {
            session.type_and_expect("\x03", "^C")
        } else {
            session.tcstore.send_signal(Signal::SIGTERM)
        }
        assert_eq!((session.wait_for_exit(), session.is_raw(), count_processes(&marker)), (Some(code), false, 0));
        assert!(project.list_names("store/tmp").is_empty());
    }
}
