//! The wrappers that reject stale build directories, with stub tools. `tests/run daily` tests them with the real tools.

use super::fixture::{change_toolchain, create_project, create_stubs};
use crate::support::{Project, Run};

/// Writes the files in which each build system records its toolchain.
const CONFIGURE_SCRIPT: &str = r#"
mkdir -p cmake/CMakeFiles/3.25.1 cmake/sub meson/meson-private autotools/src
echo "CMAKE_HOME_DIRECTORY:INTERNAL=$PWD" > cmake/CMakeCache.txt
echo "set(CMAKE_C_COMPILER \"$TCSTORE_TOOLCHAIN/bin/$CC\")" > cmake/CMakeFiles/3.25.1/CMakeCCompiler.cmake
echo "root = '''$TCSTORE_TOOLCHAIN'''" > meson/meson-private/1.cross.ini
echo "cross_file = ['$PWD/meson/meson-private/1.cross.ini']" > meson/meson-private/cmd_line.txt
echo "PATH: $TCSTORE_TOOLCHAIN/share/tcstore/bin/" > autotools/config.log
touch autotools/config.status
"#;

const BUILD_COMMANDS: [&str; 14] = [
    "cmake -B cmake",
    "cmake -S . -Bcmake",
    "cmake cmake",
    "cmake --build cmake",
    "cd cmake && cmake ..",
    "make -j 2 -C cmake",
    "make -sCcmake -C sub clean all",
    "gmake --directory=cmake -f Makefile",
    "ninja -vC meson",
    "meson compile -C meson",
    "meson setup --reconfigure meson",
    "cd meson && meson test",
    "make -C autotools",
    "cd autotools/src && make install",
];

fn run_in_environment(project: &Project, script: &str) -> Run {
    project.write("command.sh", script);
    project.run_shell("PATH=$PWD/stubs:$PATH $TCSTORE run t/kit sh command.sh")
}

fn create_configured_project() -> Project {
    let project = create_project("gcc", "");
    create_stubs(&project, "cmake gmake make meson ninja");
    run_in_environment(&project, CONFIGURE_SCRIPT).assert_success();
    project
}

#[test]
fn build_directories_are_rejected_after_a_toolchain_change() {
    let project = create_configured_project();
    for command in BUILD_COMMANDS {
        run_in_environment(&project, command).assert_success().assert_stdout(&["["]);
    }
    change_toolchain(&project);
    for command in BUILD_COMMANDS {
        let run = run_in_environment(&project, command).assert_exit(1, &["with a different toolchain", "hint: run `"]);
        assert_eq!(run.stdout, "", "{command}");
        run_in_environment(&project, &format!("unset TCSTORE_TOOLCHAIN; {command}"))
            .assert_success()
            .assert_stdout(&["["]);
    }
}

#[test]
fn remedies_and_unrelated_commands_are_allowed_in_stale_directories() {
    let project = create_configured_project();
    change_toolchain(&project);
    let commands = [
        "cmake --fresh -B cmake",
        "cd cmake && cmake -E true && cmake -B ../new && make --version && ninja --version",
        "meson setup --wipe meson",
        "make -C autotools distclean",
        "cd autotools && make -f conftest.make",
        "echo TCSTORE_CHECK_TOOLCHAIN:BOOL=OFF >> cmake/CMakeCache.txt && make -C cmake",
    ];
    for command in commands {
        run_in_environment(&project, command).assert_success().assert_stdout(&["["]);
    }
    assert_eq!(run_in_environment(&project, "make -C . 'a b' '' -j").assert_success().stdout, "[-C][.][a b][][-j]");
}

#[test]
fn autotools_objects_must_be_cleaned_even_after_reconfiguring() {
    let project = create_configured_project();
    run_in_environment(&project, "make -C autotools").assert_success();
    change_toolchain(&project);
    run_in_environment(&project, CONFIGURE_SCRIPT).assert_success();
    run_in_environment(&project, "make -C autotools").assert_exit(1, &["distclean"]);
    run_in_environment(&project, "make -C autotools clean && make -C autotools").assert_success();
}

#[test]
fn only_installed_tools_are_wrapped() {
    let project = create_project("gcc", "");
    create_stubs(&project, "make");
    project
        .run_shell("PATH=$PWD/stubs $TCSTORE run t/kit /bin/sh -c 'command -v make && ! command -v ninja'")
        .assert_success();
}
