use crate::support::{Project, cache::*};

fn create_project(text: &str) -> Project {
    let project = Project::new();
    project.write_recipe(
        "a = merge('a', [files('part', {'f': read('text')})])\nabove = merge('above', [a])\nb = files('b')",
    );
    project.write("defs/text", text);
    project
}

#[test]
fn every_command_that_realises_a_changed_attribute_fails() {
    let project = create_project("one");
    let digest =
        project.run("pin --json t/a").assert_success().parse_json()["pins"]["t/a"].as_str().unwrap().to_owned();
    project.run("realise t/a").assert_success();
    assert_eq!(project.run("hash result").assert_success().stdout.trim(), digest);

    project.write("defs/text", "two");
    let commands = ["realise t/a", "realise t/above", "realise --dry-run t/a", "env t/a", "run t/a true", "test t/a"];
    for command in commands.into_iter().chain(["check --deep t/a", "pin t/above"]) {
        project.run(command).assert_exit(1, &["t/a does not match its pin", &digest, "tcstore pin t/a"]);
    }
    assert_eq!(project.read("result/f"), "one");
    assert!(!project.list_output_names().contains(&"above".into()));
    project.run("realise --no-link t/b").assert_success();
    project.run("show t/a").assert_success();

    project.run("pin t/a/").assert_success();
    project.run("realise t/above").assert_success();
}

#[test]
fn a_cache_shows_the_change_before_anything_is_downloaded() {
    let builder = Builder::pushed();
    let client = builder.create_client();
    client.write("tcstore.toml", format!("pins.'t/kit' = '{}'", "0".repeat(64)));
    builder
        .download_attribute(&client, "t/kit", &builder.cache_path())
        .assert_exit(1, &["t/kit does not match its pin"]);
    assert!(client.list_output_names().is_empty());
}

#[test]
fn the_rest_of_the_file_is_preserved() {
    let project = create_project("one");
    let digest = project.run("pin t/a").assert_success().stdout[4..].trim().to_owned();
    let old = "0".repeat(64);
    for (before, after) in [
        (
            "# comment\njobs = 2\n#defs = 'x'".into(),
            format!("# comment\njobs = 2\n#defs = 'x'\n\n[pins]\n\"t/a\" = \"{digest}\"\n"),
        ),
        (
            format!("[pins]\r\n# why\r\n't/a'  = '{old}' # so\r\n"),
            format!("[pins]\r\n# why\r\n't/a'  = \"{digest}\" # so\r\n"),
        ),
        (format!("pins = {{ 't/a' = '{old}' }}\n"), format!("pins = {{ 't/a' = \"{digest}\" }}\n")),
    ] {
        project.write("real.toml", before);
        project
            .run_shell("ln -sf real.toml tcstore.toml; chmod 640 real.toml; cd defs; $TCSTORE pin t/a")
            .assert_success();
        assert_eq!(project.read("real.toml"), after);
        assert_eq!(project.run_shell("stat -c %a real.toml").stdout, "640\n");
    }
}

#[test]
fn a_mistyped_pin_is_not_ignored() {
    let project = create_project("one");
    project.write("tcstore.toml", format!("[pins]\n't/abov' = '{}'", "0".repeat(64)));
    project.run("realise t/above").assert_exit(2, &["tcstore.toml pins `t/abov`", "did you mean `t/above`"]);
    project
        .write("tcstore.toml", "[pins]\n't/a' = 'abc'")
        .run("realise t/a")
        .assert_exit(2, &["tcstore.toml:2:9", "64 hex"]);
}

#[test]
fn concurrent_commands_lose_no_pin() {
    let project = Project::new();
    project.write_recipe("x = {str(i): files('x', {'f': str(i)}) for i in range(8)}");
    // A long file widens the window between the read and the write.
    project.write("tcstore.toml", "# comment\n".repeat(20_000));
    project.run_shell("seq 0 7 | xargs -P8 -I{} $TCSTORE pin t/x/{}").assert_success();
    assert_eq!(project.read("tcstore.toml").lines().filter(|line| line.starts_with("\"t/x/")).count(), 8);
}
