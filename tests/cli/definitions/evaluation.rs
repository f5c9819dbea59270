use crate::support::Project;

#[test]
fn recipe_errors_include_their_location() {
    let project = Project::new();
    for (recipe, messages) in [
        ("\nx = derivation(name = 'x' script = '')", &["defs/t.star:2:27"][..]),
        ("x = derivaton()", &["defs/t.star:1:5", "did you mean `derivation`"]),
        ("x = derivation(name = 'a b', script = '')", &["defs/t.star:1:5", "not a valid name"]),
        ("x = derivation(name = 'x', script = '', tool = [])", &["defs/t.star:1:5", "tool"]),
        ("x = derivation(name = 'x', script = '', srcs = {'a': 'text'})", &["defs/t.star:1:5", "srcs"]),
        ("x = derivation(name = 'x', script = '', env = {'out': ''})", &["which is an output"]),
        ("x = derivation(name = 'x', script = '', outputs = ['dev'])", &["must include \"out\""]),
        ("x = fetch(['https://example.invalid/a'], '...')", &["defs/t.star:1:5", "not a SHA-256 hash"]),
        ("x = files('x', {'../a': ''})", &["escapes the root"]),
        ("x = local('missing')", &["defs/t.star:1:5", "`missing` does not exist"]),
        ("\nload('missing.star', 'x')", &["defs/t.star:2:6", "`missing.star` does not exist"]),
        ("def f():\n  fail('no')\nx = f()", &["defs/t.star:2:3", "defs/t.star:3"]),
        ("load('@tcstore//lib.star', 'cross')\nx = cross('arch64').gcc", &["did you mean `aarch64`", "defs/t.star:2"]),
    ] {
        project.write_recipe(recipe).run("realise t/x").assert_exit(2, messages);
    }
}

#[test]
fn a_mistyped_attribute_gets_suggestions() {
    let project = Project::new();
    project.write_recipe("greeting = files('g')").write("defs/broken.star", "(");
    for (attr, expected) in [
        ("t/greting", "t/greeting"),
        ("greeting", "t/greeting"),
        ("aarch64", "pkgs/cross/aarch64/gcc"),
        ("pkgs/cross/aarch64", "pkgs/cross/aarch64/gcc"),
        ("x86_64-uefi", "pkgs/cross/x86_64-uefi/tcc"),
        ("pkgs/cross/aarch64/GCC", "pkgs/cross/aarch64/gcc"),
        ("pkgs/cross/arch64/gcc", "pkgs/cross/aarch64/gcc"),
    ] {
        project.run(&format!("realise {attr}")).assert_exit(2, &[&format!("did you mean `{expected}`")]);
    }
    project.run("realise t/greeting.dev").assert_exit(2, &["its outputs are: out"]);
}

#[test]
fn cycle_errors_list_the_files() {
    let project = Project::new();
    project
        .write_recipe("load('a.star', 'y')")
        .write("defs/a.star", "load('sub/b.star', 'y')")
        .write("defs/sub/b.star", "load('//a.star', 'y')");
    project.run("realise t/x").assert_exit(2, &["defs/a.star -> defs/sub/b.star -> defs/a.star"]);
    project.write("defs/targets/p.toml", "based_on = 'q'").write("defs/targets/q.toml", "based_on = 'p'");
    project.run("show pkgs/cross/p/gcc").assert_exit(2, &["p -> q -> p"]);
}

#[test]
fn a_user_file_overrides_the_builtin_one() {
    let project = Project::new();
    project.write("custom/toolchain/binutils/build.sh", "echo custom").write("custom/lib.star", "unrelated = 1");
    project.write("custom/t.star", "load('@tcstore//lib.star', 'cross')\nx = derivation(name = 'x', tools = [cross('aarch64').binutils], script = '')");
    project
        .run("--defs custom show pkgs/cross/aarch64/binutils")
        .assert_success()
        .assert_stdout(&["script: echo custom"]);
    project.run("--defs custom show t/x").assert_success().assert_stdout(&["/tools: pkgs/cross/aarch64/binutils"]);
    project.run("--defs typo list").assert_exit(2, &["typo is not a directory"]);
}

#[test]
fn a_user_file_overrides_one_file_in_a_builtin_directory() {
    let project = Project::with_seed();
    project.write("defs/check/clock.c", "int custom;").run("realise check/variations").assert_success();
    project.run_shell("grep -q custom result/clock.so; grep -q readdir result/order.so").assert_success();
}

#[test]
fn local_in_a_user_recipe_keeps_the_builtin_files_of_an_overridden_directory() {
    let project = Project::new();
    project
        .write("defs/check/clock.c", "custom")
        .write_recipe("x = local('//check')")
        .run("realise t/x")
        .assert_success();
    assert_eq!(project.read("result/clock.c"), "custom");
    assert!(project.read("result/order.c").contains("readdir"));
}

#[test]
fn an_unreadable_override_never_falls_back_to_the_builtin_file() {
    for (setup, cause) in [
        ("mkdir targets; ln -s missing targets/aarch64.toml", "targets/aarch64.toml is a dangling symlink"),
        ("ln -s missing targets", "defs/targets is a dangling symlink"),
        ("mkdir targets; touch targets/aarch64.toml; chmod 0 targets/aarch64.toml", "Permission denied"),
        ("mkdir targets; chmod 0 targets", "Permission denied"),
    ] {
        let project = Project::new();
        project.write_recipe("x = files('x', {'f': profile('aarch64')['arch']})").run("graph t/x").assert_success();
        project.run_shell(&format!("cd defs; {setup}")).assert_success();
        // In a new user namespace, root cannot override permissions either.
        for arguments in ["graph t/x", "graph pkgs/cross/aarch64/gcc", "target show aarch64"] {
            project
                .run_shell(&format!("unshare --user $TCSTORE {arguments}"))
                .assert_exit(2, &["defs/targets/aarch64.toml", cause]);
        }
    }
}

#[test]
fn crlf_and_byte_order_marks_do_not_change_the_output() {
    let project = Project::new();
    let recipe = "x = files('x', {'a': '''one\ntwo''', 'b': read('b.txt')})\n";
    let expected = project.write_recipe(recipe).write("defs/b.txt", "b\n").run("realise t/x").assert_success().stdout;
    let convert_to_crlf = |text: &str| text.replace('\n', "\r\n");
    let utf16: Vec<u8> =
        format!("\u{feff}{}", convert_to_crlf("b\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    project
        .write_recipe(&format!("\u{feff}{}", convert_to_crlf(recipe)))
        .write("defs/b.txt", utf16)
        .write("tcstore.toml", "\u{feff}jobs = 1\r\n");
    assert_eq!(project.run("realise t/x").assert_success().stdout, expected);
    project.write("defs/t.star", b"\n# caf\xe9").run("realise t/x").assert_exit(2, &["defs/t.star:2: not UTF-8"]);
}

#[test]
fn settings_come_from_flags_then_the_environment_then_the_project_then_the_user() {
    let project = Project::new();
    project
        .write_recipe("x = files('x')")
        .write(".config/tcstore/tcstore.toml", "store = '~/user'")
        .write("sub/directory", "");
    let get_store_name = |line: &str| {
        project
            .run_shell(&format!("unset TCSTORE_STORE; {line} realise t/x"))
            .assert_success()
            .stdout
            .rsplit('/')
            .nth(2)
            .unwrap()
            .to_owned()
    };
    assert_eq!(get_store_name("$TCSTORE"), "user");
    project.write("tcstore.toml", "store = 'project'");
    assert_eq!(get_store_name("cd sub; $TCSTORE"), "project");
    assert_eq!(get_store_name("TCSTORE_STORE=environment $TCSTORE"), "environment");
    assert_eq!(get_store_name("TCSTORE_STORE=environment $TCSTORE --store flag"), "flag");
    project.write("tcstore.toml", "jobs = 0").run("list").assert_exit(2, &["tcstore.toml:1:8"]);
    for key in ["store", "defs", "builtin_defs"] {
        project
            .write("tcstore.toml", format!("\n{key} = ''"))
            .run("list")
            .assert_exit(2, &["tcstore.toml:2:", "is empty"]);
    }
}
