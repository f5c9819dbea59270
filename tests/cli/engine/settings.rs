use crate::support::Project;

fn create_project() -> Project {
    let project = Project::new();
    project.write_recipe("x = files('x')");
    project
}

#[test]
fn a_dangling_settings_file_or_defs_link_is_an_error() {
    let project = create_project();
    project
        .run_shell("ln -s absent tcstore.toml; cd defs; $TCSTORE list")
        .assert_exit(2, &["cannot read ../tcstore.toml"]);
    project
        .run_shell("rm -r tcstore.toml defs; ln -s absent defs; $TCSTORE list")
        .assert_exit(2, &["cannot read defs"]);
}

/// Returns a shell command that puts a path of another user at `name`. `source` is a file or directory of root's.
///
/// Only root can change an owner. For any other user, a user namespace maps root to the overflow user ID.
fn format_foreign_path_command(name: &str, source: &str, script: &str) -> String {
    let setup = if nix::unistd::geteuid().is_root() {
        format!("chown 4242 {name}; bash")
    } else {
        format!("unshare -rm sh -c 'mount --bind {source} {name} && exec \"$@\"' - bash")
    };
    format!("{setup} -euc {}", shlex::try_quote(script).unwrap())
}

#[test]
fn the_project_of_another_user_is_used_only_if_trusted() {
    // /dev/null reads as an empty settings file.
    for (name, source) in [("tcstore.toml", "/dev/null"), ("defs", "/usr/libexec")] {
        let project = create_project();
        project.write("tcstore.toml", "");
        let run = |script: &str| project.run_shell(&format_foreign_path_command(name, source, script));
        run("$TCSTORE show seed/python").assert_exit(2, &[name, "belongs to another user", "trusted_projects"]);
        run("TCSTORE_TRUSTED_PROJECTS=/absent:$PWD $TCSTORE show seed/python").assert_success();
        project.write(".config/tcstore/tcstore.toml", "trusted_projects = ['~']");
        run("$TCSTORE show seed/python").assert_success();
    }
}

#[test]
fn a_project_cannot_declare_itself_trusted() {
    create_project()
        .write("tcstore.toml", "trusted_projects = ['/']")
        .run("list")
        .assert_exit(2, &["a project cannot set"]);
}

#[test]
fn no_command_writes_into_a_stored_output() {
    let project = create_project();
    project.run("realise t/x").assert_success();
    for command in
        ["pin t/x", "man pages", "realise --no-link --trace trace.json t/x", "init", "key generate k", "realise t/x"]
    {
        let script = format!("export TCSTORE_DEFS=$PWD/defs; cd result; $TCSTORE {command}");
        project.run_shell(&script).assert_exit(2, &["inside the store"]);
    }
    project.run("verify").assert_success();
}
