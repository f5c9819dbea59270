use crate::support::Project;
use serde_json::json;

#[test]
fn the_templates_are_valid_with_every_key_uncommented() {
    let project = Project::new();
    project.run("init").assert_success().assert_stdout(&["wrote tcstore.toml", "wrote defs/targets/board.toml"]);
    project.run("list pkgs/cross/board/").assert_success().assert_stdout(&["pkgs/cross/board/gcc\n"]);
    project
        .run_shell("touch defs/targets/fix.patch; sed -i 's/^#\\([a-z]\\)/\\1/' tcstore.toml defs/targets/board.toml")
        .assert_success();
    project.run("target show board").assert_success().assert_stdout(&["cortex-a53", "--enable-default-pie"]);
    project.run("show pkgs/cross/board/gcc").assert_success();
}

#[test]
fn existing_files_are_not_overwritten() {
    let project = Project::new();
    project.write("tcstore.toml", "defs = 'custom'").write("custom/targets/a.toml", "based_on = 'aarch64'");
    let report = project.run("init a --json").assert_success().parse_json();
    assert_eq!(report, json!({ "written": [], "kept": ["tcstore.toml", "custom/targets/a.toml"] }));
    assert_eq!(
        project.read("tcstore.toml") + &project.read("custom/targets/a.toml"),
        "defs = 'custom'based_on = 'aarch64'"
    );
    project.run("init b --based-on a").assert_success().assert_stdout(&["wrote custom/targets/b.toml"]);
    project
        .run_shell("ln -s missing custom/targets/c.toml; $TCSTORE init c; test ! -e custom/targets/missing")
        .assert_success();
}

#[test]
fn an_invalid_name_writes_nothing() {
    let project = Project::new();
    project.run("init aarch64").assert_exit(2, &["would replace the built-in one"]);
    project.run("init ../a").assert_exit(2, &["not a valid name"]);
    project.run("init --based-on arch64").assert_exit(2, &["did you mean `aarch64`"]);
    assert!(project.list_names(".").is_empty());
}

#[test]
fn nothing_is_written_into_a_store() {
    let project = Project::new();
    project.write_recipe("x = files('x', {'f': ''})").run("realise t/x").assert_success();
    project.run_shell("cd result && $TCSTORE init").assert_exit(2, &["inside the store"]);
    project.run("init --defs result/defs").assert_exit(2, &["inside the store"]);
    assert_eq!(project.list_names("result"), ["f"]);
    assert!(!project.path("tcstore.toml").exists());
}
