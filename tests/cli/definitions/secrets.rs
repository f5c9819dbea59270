//! Secret keys and the passwords of URLs stay out of stores, bundles and caches.

use crate::support::Project;

const ABC_SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const KEY_MESSAGE: &str = "contains a secret key";

/// Has the key file `k.key`, and `defs/src/config`, in which the key spans the first 256 KiB boundary.
fn create_project_with_key() -> Project {
    let project = Project::new();
    project.run("key generate k").assert_success();
    project.write("defs/src/config", " ".repeat((256 << 10) - 20) + &project.read("k.key"));
    project
}

#[track_caller]
fn assert_absent(project: &Project, text: &str, paths: &str) {
    project.run_shell(&format!("grep -rlF '{}' {paths}", text.trim())).assert_exit(1, &[]);
}

#[test]
fn no_stage_stores_a_secret_key() {
    let project = create_project_with_key();
    project.run_shell("tar -czf defs/a.tgz k.key").assert_success();
    let sha256 = project.run("hash k.key").assert_success().stdout;
    for (stage, exit_code) in [
        ("local('../k.key')".into(), 1),
        ("local('src')".into(), 1),
        ("files('x', {'f': read('../k.key')[1:]})".into(), 2),
        ("unpack(local('a.tgz'))".into(), 1),
        (format!("fetch(['file://{}'], '{}')", project.path("k.key").display(), sha256.trim()), 1),
    ] {
        project.write_recipe(&format!("x = {stage}")).run("realise t/x").assert_exit(exit_code, &[KEY_MESSAGE]);
        assert_absent(&project, &project.read("k.key"), "store");
    }
    project.run_shell("mv defs/src defs/check").assert_success();
    project.write_recipe("x = local('check')").run("realise t/x").assert_exit(2, &["check/config", KEY_MESSAGE]);
}

#[test]
fn a_script_cannot_output_a_secret_key() {
    let project = Project::with_bash_seed();
    project
        .write_stage("printf 'tcstore-secret:k:%043d=' 0 > $out/file", "")
        .run("realise t/x")
        .assert_exit(1, &["file", KEY_MESSAGE]);
    project.write_stage("echo tcstore-secret:NAME:BASE64 > $out/file", "").run("realise t/x").assert_success();
}

#[test]
fn a_bundle_with_a_secret_key_is_neither_exported_nor_imported() {
    let project = create_project_with_key();
    project.write_recipe("x = files('x')").run("export t/x --sources -o bundle").assert_success();
    project.write_recipe(&format!("x = files('x') # {}", project.read("k.key")));
    project.run("export t/x --sources -o leaked").assert_exit(1, &["defs/t.star", KEY_MESSAGE]);
    assert!(!project.path("leaked").exists());

    project.run_shell("cp k.key bundle/recipes; tar -cf bundle.tar bundle").assert_success();
    for bundle in ["bundle", "bundle.tar"] {
        project.run(&format!("import {bundle}")).assert_exit(2, &[KEY_MESSAGE]);
    }
    assert_absent(&project, &project.read("k.key"), "store");
}

#[test]
fn a_secret_key_that_is_already_stored_does_not_leave_the_store() {
    let project = create_project_with_key();
    project.write_recipe(&format!("x = files('x', {{'f': 'x' * {}}})", project.read("k.key").len()));
    project
        .run_shell("$TCSTORE realise t/x; chmod u+w result/f; cat k.key > result/f; $TCSTORE hash result/")
        .assert_success();
    for name in ["out", "x.tar", "x.tar.zst", "x.oci"] {
        project.run(&format!("export t/x -o {name}")).assert_exit(1, &[KEY_MESSAGE]);
        assert!(!project.path(name).exists());
    }
    project.run("push t/x --to cache --key k.key").assert_exit(1, &[KEY_MESSAGE]);
}

/// `url` is a Starlark expression. It is never requested, because the first URL succeeds.
fn write_fetch_recipe(project: &Project, url: &str, other_lines: &str) {
    let source = project.write("source", "abc").path("source");
    project.write_recipe(&format!("x = fetch(['file://{}', {url}], '{ABC_SHA256}')\n{other_lines}", source.display()));
}

#[test]
fn a_bundle_has_no_url_password_and_builds_the_same_output() {
    let project = Project::new();
    write_fetch_recipe(&project, "'http://me:hunter2@127.0.0.1/a', read('mirror')", "# https://old:hunter2@127.0.0.1/");
    project.write("defs/mirror", "http://me:hunter2@127.0.0.1/b");
    let expected = project.run("realise t/x").assert_success().stdout;
    project
        .run_shell("$TCSTORE export t/x --sources -o bundle; $TCSTORE import bundle -o imported; rm source")
        .assert_success();
    assert_absent(&project, "hunter2", "bundle store");
    assert_eq!(project.read("bundle/recipes/mirror"), "http://127.0.0.1/b");
    assert_eq!(project.run_shell("cd imported; $TCSTORE realise --offline t/x").assert_success().stdout, expected);
}

#[test]
fn a_file_that_supplies_a_url_password_is_not_stored_or_exported() {
    let project = Project::new();
    project.write("private/password", "hunter2\n");
    let url = "'http://me:%s@127.0.0.1/a' % read('../private/password').strip()";
    write_fetch_recipe(&project, url, "y = local('../private')\nz = local('../private', exclude = ['password'])");
    project.run("realise t/x t/z").assert_success();
    project.run("realise t/y").assert_exit(2, &["private/password contains the password of a URL"]);
    project.run("export t/x --sources -o bundle").assert_exit(2, &["private/password contains the password of a URL"]);
    assert_absent(&project, "hunter2", "store");
}

#[test]
fn local_rejects_a_configuration_file_with_a_url_password() {
    for path in ["src/tcstore.toml", "src/defs/other.star", "src/defs/targets/board.toml"] {
        let project = Project::new();
        project.write_recipe("x = local('../src')").write("src/README", "Example: https://user:password@host/");
        project.run("realise t/x").assert_success();
        project
            .write(path, "url = 'https://me:hunter2@127.0.0.1/'")
            .run("realise t/x")
            .assert_exit(2, &[path, "exclude"]);
    }
}
