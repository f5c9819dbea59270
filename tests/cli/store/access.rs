//! Commands write only where they may: not into outputs, read-only stores or the stores of other users.

use crate::support::{Project, Run};

const RECIPE: &str = r#"
x = files("x", {"share/tcstore/env.json": json.encode({"path": ["bin"], "variables": {}})})
absent = files("absent", {"f": "absent"})"#;

/// Every command that only reads. `t/x` must be in the store.
const READING_COMMANDS: &str = r#"
    export TMPDIR=$PWD/temporary
    mkdir -p temporary/tcstore-scratch-stale/1
    "$TCSTORE" run t/x -- true
    "$TCSTORE" env t/x | grep PATH
    "$TCSTORE" realise t/x -o second-link 2> warning
    grep 'the link does not protect' warning
    test -f second-link/share/tcstore/env.json
    "$TCSTORE" show t/x
    "$TCSTORE" closure t/x
    "$TCSTORE" fetch t/x
    "$TCSTORE" verify
    "$TCSTORE" roots | grep t/x
    "$TCSTORE" export t/x -o x.tar
    "$TCSTORE" key generate k
    "$TCSTORE" push t/x --to cache --key k.key
    test -z "$(ls temporary)""#;

const WRITING_COMMANDS: [&str; 4] = ["gc", "roots remove result", "realise t/absent", "import x.tar"];

/// `t/x` is built, with a last-use time that a command would update.
fn create_project() -> Project {
    let project = Project::new();
    project.write_recipe(RECIPE).run_shell("$TCSTORE realise t/x; touch -d '9 days ago' store/info/*").assert_success();
    project
}

fn snapshot_store(project: &Project) -> String {
    project.run_shell("find store -printf '%p %U %m %T@\\n' | sort").assert_success().stdout
}

/// Checks the reading and the writing commands, each run by `run_script`. `reason` is part of the expected error.
fn check_read_only_store(project: &Project, reason: &str, run_script: impl Fn(&str) -> Run) {
    let snapshot = snapshot_store(project);
    run_script(READING_COMMANDS).assert_success();
    for command in WRITING_COMMANDS {
        run_script(&format!("$TCSTORE {command}")).assert_exit(2, &["is read-only", reason]);
    }
    assert_eq!(snapshot_store(project), snapshot);
}

#[test]
fn store_on_a_read_only_mount_supports_reading_commands() {
    let project = create_project();
    check_read_only_store(&project, "mounted read-only", |script| {
        let mut command = project.create_command("unshare");
        command.args(["-Urm", "bash", "-euc", &format!("mount --bind -o ro store store\n{script}")]);
        Run::capture(command)
    });
}

#[test]
#[ignore = "needs root"]
fn root_does_not_write_to_the_store_of_another_user() {
    let project = create_project();
    project.run_shell("chown -hR 4242:4242 store").assert_success();
    check_read_only_store(&project, "belongs to uid 4242", |script| project.run_shell(script));
    project.run("push t/x --to store/uploads --key k.key").assert_exit(2, &["belongs to uid 4242"]);
    assert!(!project.path("store/uploads").exists());
}

#[test]
fn read_only_store_can_be_served() {
    let project = create_project();
    let script = r#"
        key=$("$TCSTORE" key generate k)
        mount --bind -o ro store store
        mkfifo server-log
        TMPDIR=$PWD "$TCSTORE" serve --listen 127.0.0.1:0 --key k.key > server-log 2>&1 &
        trap 'kill $!' EXIT
        exec 3< server-log
        until [[ ${line-} =~ http://[0-9.:]+ ]]; do read -r line <&3; done
        "$TCSTORE" --store client realise t/unpacked --no-build --from "$BASH_REMATCH" --trust "$key""#;
    project.write("source/f", "text").run_shell("tar -cf defs/source.tar source").assert_success();
    project.write_recipe("unpacked = unpack(local('source.tar'))").run("realise t/unpacked").assert_success();
    let mut command = project.create_command("unshare");
    command.args(["-Urm", "bash", "-euc", script]);
    Run::capture(command).assert_success();
    assert_eq!(project.read("result/f"), "text");
}

#[test]
fn links_and_new_stores_inside_a_store_are_rejected() {
    let project = create_project();
    project.run_shell("ln -s store/outputs/new dangling").assert_success();
    let snapshot = snapshot_store(&project);
    for command in [
        "$TCSTORE realise t/absent -o result/link",
        "$TCSTORE realise t/absent -o store/roots/link",
        "$TCSTORE env t/x -o result/share/link",
        "$TCSTORE --store other realise t/x -o result/link",
        "export TCSTORE_DEFS=$PWD/defs; cd result; $TCSTORE realise t/absent",
        "$TCSTORE --store result/nested realise --no-link t/x",
        "$TCSTORE --store store/nested/deeper realise --no-link t/x",
        "$TCSTORE --store dangling realise --no-link t/x",
        "$TCSTORE --store missing/../store/nested realise --no-link t/x",
    ] {
        project.run_shell(command).assert_exit(2, &["inside the store"]);
        assert_eq!(snapshot_store(&project), snapshot, "{command}");
    }
}

#[test]
fn unwritable_link_directory_is_rejected_before_building() {
    let project = create_project();
    let script = "mkdir links; mount --bind -o ro links links; $TCSTORE realise t/absent -o links/result";
    project
        .run_shell(&format!("unshare -Urm sh -ec '{script}'"))
        .assert_exit(2, &["links/result", "Read-only file system"]);
    project.run("realise t/absent -o defs/t.star/result").assert_exit(2, &["Not a directory"]);
    assert_eq!(project.list_output_names(), ["x"]);
}
