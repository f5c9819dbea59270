//! `env` and `run` with the real integration files. Tests that need a cross compiler are in `tests/run daily`.

use super::fixture::{create_project, read_variables};
use crate::support::{Project, Run, wait_until};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use std::os::unix::process::ExitStatusExt;

fn remove_all_roots(project: &Project) {
    for root in project.run("roots --json").assert_success().parse_json()["roots"].as_array().unwrap() {
        let mut command = project.create_tcstore_command("roots remove");
        command.arg(root["link"].as_str().unwrap());
        Run::capture(command).assert_success();
    }
}

#[test]
fn env_run_and_env_sh_set_identical_variables() {
    let project = create_project("gcc", "");
    let script = r#"
        export TCSTORE_STORE="$PWD/it's a \"\$store\" \\ é" PKG_CONFIG_PATH=/custom
        filter_variables() { grep -v '^\(_\|SHLVL\|TOOLCHAIN\|PWD\)=' | sort; }
        $TCSTORE run t/kit -- env | filter_variables > run
        dash -ec 'eval "$($TCSTORE env t/kit)"; env' | filter_variables > posix
        (source "$($TCSTORE realise t/kit)/share/tcstore/env.sh"; env) | filter_variables > script
        diff run posix; diff run script
        $TCSTORE env --shell github t/kit | sort > github
        test "$(comm -23 github run)" = PKG_CONFIG_PATH=
        cat run"#;
    let run = project.run_shell(script).assert_success().assert_stdout(&[
        "\nCC=aarch64-linux-gnu-gcc\n",
        "ARCH=arm64\n",
        "é/outputs/",
    ]);
    assert!(!run.stdout.contains("PKG_CONFIG_PATH"));
}

#[test]
fn github_format_preserves_multiline_values() {
    let run =
        create_project("gcc", "").run_shell("$TCSTORE --store $'a\\nb' env --shell github t/kit").assert_success();
    let (_, rest) = run.stdout.split_once("CMAKE_TOOLCHAIN_FILE<<").unwrap();
    let lines: Vec<_> = rest.lines().collect();
    assert!(lines[1].ends_with("/a") && lines[2].ends_with("toolchain.cmake") && lines[3] == lines[0], "{rest}");
}

#[test]
fn variables_match_the_target_and_compiler() {
    let arm = read_variables("clang", "arch='arm', triple='arm-linux-gnueabihf', isa='armv7-a', float_abi='hard'");
    let linker = arm["CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_LINKER"].as_str().unwrap();
    assert!(linker.ends_with("-kit/bin/arm-linux-gnueabihf-clang"), "{linker}");
    assert_eq!(arm["CXX"], "arm-linux-gnueabihf-clang++");

    let bare =
        read_variables("gcc", "arch='arm', triple='arm-none-eabi', os='none', cpu='cortex-m4', float_abi='hard'");
    assert_eq!(bare["CARGO_BUILD_TARGET"], "thumbv7em-none-eabihf");
    assert_eq!(bare.get("CARGO_TARGET_THUMBV7EM_NONE_EABIHF_LINKER"), None);

    let windows = read_variables("tcc", "arch='x86_64', triple='x86_64-w64-mingw32', os='windows', kernel_arch=''");
    assert!(windows["CC_x86_64_pc_windows_gnu"].as_str().unwrap().starts_with("x86_64-w64-mingw32-tcc "));
    assert_eq!([&windows["CXX"], &windows["ARCH"]], [&json!("false"), &Value::Null]);

    let native = read_variables("gcc", "arch='x86_64', triple='x86_64-linux-gnu'");
    assert_ne!(native["build_alias"], native["host_alias"]);
}

#[test]
fn run_forwards_arguments_stdin_exit_codes_and_signals() {
    let project = create_project("gcc", "");
    let run = project.run_shell("echo in | $TCSTORE run t/kit sh -c 'cat; printf [%s] \"$@\"' - --json 'a b' '' -- -v");
    assert_eq!(run.assert_success().stdout, "in\n[--json][a b][][--][-v]");
    project.run_shell("$TCSTORE run t/kit -- sh -c 'exit 42'").assert_exit(42, &[]);
    project.run("run t/kit -- no-such-program").assert_exit(127, &["cannot run no-such-program"]);
    project.run("run t/kit -- ./defs/a.pc").assert_exit(126, &["cannot run"]);
    // The command must not inherit the signals that tcstore blocks or ignores.
    let masks = "grep ^Sig[BI] /proc/self/status";
    assert_eq!(
        project.run_shell(&format!("$TCSTORE run t/kit {masks}")).assert_success().stdout,
        project.run_shell(masks).assert_success().stdout
    );
    let mut running =
        project.write("wait.sh", "echo ready >&2; exec sleep 100").start_until("run t/kit sh wait.sh", "ready");
    running.send_signal(Signal::SIGTERM);
    assert_eq!(running.0.wait().unwrap().signal(), Some(Signal::SIGTERM as i32));
}

#[test]
fn gc_keeps_the_toolchain_while_its_command_runs() {
    let project = create_project("gcc", "");
    project.write("wait.sh", "exec 3> a 4> b 5> c 6> d 7> e 8> f 9> g; $TCSTORE gc; echo ready >&2; exec sleep 100");
    let running = project.start_until("run t/kit sh wait.sh", "ready");
    remove_all_roots(&project);
    project.run("gc").assert_success();
    assert_eq!(project.list_output_names(), ["integration", "kit", "library", "profile"]);
    drop(running);
    wait_until("gc deletes the toolchain", || {
        project.run("gc").code == Some(0) && project.list_output_names().is_empty()
    });
}

#[test]
fn env_roots_the_latest_toolchain_of_an_attribute() {
    let project = create_project("gcc", "");
    let count_toolchains_after_gc = || {
        project.run("gc").assert_success();
        project.list_output_names().iter().filter(|name| *name == "kit").count()
    };
    project.run("env --no-link t/kit").assert_success();
    assert_eq!(count_toolchains_after_gc(), 0);
    project.run("env t/kit").assert_success();
    project.write("defs/a.pc", "changed").run("env t/kit").assert_success();
    assert_eq!(count_toolchains_after_gc(), 1);
    remove_all_roots(&project);
    assert_eq!(count_toolchains_after_gc(), 0);
    project.run("env -o custom t/kit").assert_success();
    assert!(count_toolchains_after_gc() == 1 && project.path("custom/share/tcstore/meson.ini").exists());
}

#[test]
fn invalid_arguments_are_rejected() {
    let project = create_project("gcc", "os='uefi'");
    project.run("env t/other").assert_exit(2, &["t/other is not a toolchain"]);
    project.run("run t/other true").assert_exit(2, &["t/other is not a toolchain"]);
    project.run("env --store a:b t/kit").assert_exit(2, &["cannot be on PATH"]);
    project.run("run t/kit").assert_exit(2, &["CMD"]);
    project.run("run t/kit --emulate missing").assert_exit(2, &["missing is not a file"]);
    project.run("run t/kit --emulate defs/a.pc").assert_exit(2, &["no pinned QEMU"]);
}

#[test]
fn extend_includes_transitive_dependencies() {
    let project = Project::with_seed();
    project.write_recipe(
        r#"
load("@tcstore//lib.star", "extend")
_lower = derivation(name = "lower", script = "touch $out/lower", refs = [files("lowest", {"lowest": ""})])
x = extend(files("base", {"base": ""}), [derivation(name = "upper", script = "touch $out/upper", refs = [_lower])])
"#,
    );
    project.run("realise t/x").assert_success();
    assert_eq!(project.list_names("result"), ["base", "lower", "lowest", "upper"]);
}
