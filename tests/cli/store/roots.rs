//! The roots that commands create protect their outputs until the user removes them.

use crate::support::{Project, Run};

fn write_toolchain_recipe(project: &Project, version: &str) {
    project.write_recipe(&format!(
        r#"x = files("{version}", {{"share/tcstore/env.json": json.encode({{"path": ["bin"], "variables": {{}}}})}})"#
    ));
}

/// `t/x` depends on the downloads `a` and `b`.
fn create_project_with_downloads() -> Project {
    let project = Project::new();
    let format_fetch = |name: &str| {
        let sha256 = project.write(name, name).run(&format!("hash {name}")).assert_success().stdout;
        format!("fetch(['file://{}'], '{}')", project.path(name).display(), sha256.trim())
    };
    project.write_recipe(&format!("x = merge('x', [{}, {}])", format_fetch("a"), format_fetch("b")));
    project
}

fn collect_and_list_outputs(project: &Project) -> Vec<String> {
    project.run("gc --runtime-only").assert_success();
    project.list_output_names()
}

fn remove_all_roots(project: &Project) {
    let listing = project.run("roots --json").assert_success().parse_json();
    let mut command = project.create_tcstore_command("roots remove");
    command.args(listing["roots"].as_array().unwrap().iter().map(|root| root["link"].as_str().unwrap()));
    Run::capture(command).assert_success();
}

#[test]
fn run_roots_the_latest_toolchain_of_each_working_directory() {
    let project = Project::new();
    write_toolchain_recipe(&project, "v1");
    project.run("run --no-link t/x true").assert_success();
    assert!(collect_and_list_outputs(&project).is_empty());

    project
        .run_shell("$TCSTORE run t/x true; mkdir other; cd other; $TCSTORE --defs ../defs run t/x true")
        .assert_success();
    assert_eq!(collect_and_list_outputs(&project), ["v1"]);
    project.run("roots").assert_success().assert_stdout(&[&format!("(run in {})", project.path("other").display())]);

    write_toolchain_recipe(&project, "v2");
    project.run("run t/x true").assert_success();
    assert_eq!(collect_and_list_outputs(&project), ["v1", "v2"]);
    project.run_shell("cd other; $TCSTORE --defs ../defs run t/x true").assert_success();
    assert_eq!(collect_and_list_outputs(&project), ["v2"]);

    remove_all_roots(&project);
    assert!(collect_and_list_outputs(&project).is_empty());
}

#[test]
fn repeated_run_writes_nothing() {
    let project = Project::new();
    write_toolchain_recipe(&project, "v1");
    let snapshot_roots =
        || project.run_shell("find store/{roots,links} -printf '%p %i %T@\\n' | sort").assert_success().stdout;
    project.run("run t/x true").assert_success();
    let snapshot = snapshot_roots();
    project.run("run t/x true").assert_success();
    assert_eq!(snapshot_roots(), snapshot);
}

#[test]
fn fetch_roots_its_downloads() {
    let project = create_project_with_downloads();
    project.run("fetch --no-link t/x").assert_success();
    assert!(collect_and_list_outputs(&project).is_empty());

    project.run_shell("$TCSTORE fetch t/x; rm a b").assert_success();
    assert_eq!(collect_and_list_outputs(&project), ["a", "b"]);
    project.run("roots").assert_success().assert_stdout(&["t/x  2 downloads  (fetch)"]);
    project.run("realise --offline --no-link t/x").assert_success();

    remove_all_roots(&project);
    assert!(collect_and_list_outputs(&project).is_empty());
}

#[test]
fn import_roots_its_downloads() {
    let project = create_project_with_downloads();
    project.run_shell("$TCSTORE --store exporter export t/x --sources -o bundle.tar; rm a b").assert_success();
    project.run("import --no-link bundle.tar -o recipes").assert_success();
    assert!(collect_and_list_outputs(&project).is_empty());

    project.run("import bundle.tar -o recipes").assert_success();
    assert_eq!(collect_and_list_outputs(&project), ["a", "b"]);
    project.run_shell("cd recipes; $TCSTORE realise --offline --no-link t/x").assert_success();

    remove_all_roots(&project);
    assert!(collect_and_list_outputs(&project).is_empty());
}

#[test]
fn internal_roots_follow_a_moved_or_copied_store() {
    let project = Project::new();
    write_toolchain_recipe(&project, "v1");
    project
        .run_shell("export TCSTORE_STORE=original; $TCSTORE env t/x; $TCSTORE run t/x true; cp -a original store")
        .assert_success();
    assert_eq!(collect_and_list_outputs(&project), ["v1"]);
    project.run("env t/x").assert_success();
    assert_eq!(project.run("roots").assert_success().stdout.lines().count(), 2);
    remove_all_roots(&project);
    assert!(collect_and_list_outputs(&project).is_empty());

    project
        .run_shell("mv original moved; $TCSTORE --store moved gc")
        .assert_success()
        .assert_stdout(&[": 0 outputs and 0"]);
    assert_eq!(project.list_names("moved/links").len(), 2);
}

#[test]
fn link_on_an_unmounted_drive_remains_a_root() {
    let project = Project::new();
    write_toolchain_recipe(&project, "v1");
    project.run_shell("mkdir -p disk/project mount-point").assert_success();
    let run_while_mounted = |script: &str| {
        project.run_shell(&format!("unshare -Urm sh -ec 'mount --bind disk mount-point; {script}'")).assert_success();
    };
    run_while_mounted("$TCSTORE realise t/x -o mount-point/project/result");
    assert_eq!(collect_and_list_outputs(&project), ["v1"]);
    project.run("roots").assert_success().assert_stdout(&["(drive not mounted)"]);

    run_while_mounted("rm mount-point/project/result; $TCSTORE gc");
    assert!(project.list_output_names().is_empty());

    run_while_mounted("$TCSTORE realise t/x -o mount-point/project/result");
    project.run("roots remove mount-point/project/result").assert_success();
    assert!(collect_and_list_outputs(&project).is_empty());
}
