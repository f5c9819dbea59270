//! Which files `local` selects.

use crate::support::Project;

/// Realises `t/x` in `directory`, and lists the paths of its output.
fn list_output(project: &Project, directory: &str) -> Vec<String> {
    let line =
        format!("cd {directory}; cd \"$($TCSTORE realise --no-link t/x)\"; find . -mindepth 1 -printf '%P\\n' | sort");
    project.run_shell(&line).assert_success().stdout.lines().map(str::to_owned).collect()
}

fn create_files(project: &Project, directory: &str, paths: &[&str]) {
    for path in paths {
        project.write(&format!("{directory}/{path}"), path);
    }
}

#[test]
fn gitignore_files_apply_as_in_git() {
    let project = Project::new();
    project
        .write("repository/.git/info/exclude", "personal")
        .write(".config/git/ignore", "global")
        .write(".gitignore", "outside")
        .write("repository/.gitignore", "\u{feff}*.o\r\n/app/src/anchored\nbuild/\n{a,b}\n")
        .write("repository/app/defs/t.star", "x = local('../src')")
        .write("repository/app/src/sub/.gitignore", "!keep.o")
        .write("repository/app/src/vendor/.git", "gitdir: elsewhere");
    let selected = ["a", "global", "outside", "personal", "sub/anchored", "sub/build", "sub/keep.o", "vendor/lib.o"];
    create_files(&project, "repository/app/src", &selected);
    create_files(&project, "repository/app/src", &["anchored", "build/f", "main.o", "obj/a.o", "sub/b.o", "{a,b}"]);
    project.run_shell("cd repository/app/src; mkdir empty; mkfifo build/fifo").assert_success();
    let mut expected = [&selected[..], &["empty", "sub", "sub/.gitignore", "vendor"]].concat();
    expected.sort_unstable();
    assert_eq!(list_output(&project, "repository/app"), expected);
}

#[test]
fn an_ignored_directory_that_a_recipe_names_inherits_no_rules() {
    let project = Project::new();
    project.write(".git/HEAD", "").write(".gitignore", "*").write("app/.gitignore", "*.so\nsysroot/");
    create_files(&project, "app", &["src/a.c", "src/a.so", "sysroot/libc.so"]);
    project.write("app/defs/t.star", "x = merge('x', [local('../src'), local('../sysroot')])");
    assert_eq!(list_output(&project, "app"), ["a.c", "libc.so"]);
}

#[test]
fn exclude_omits_more_paths() {
    let project = Project::new();
    create_files(&project, "src", &["a.c", "a.md", "docs/index", "sub/b.md", "sub/c.txt"]);
    project.write_recipe("x = local('../src', exclude = ['docs/', '*.md', '**/*.txt'])");
    assert_eq!(list_output(&project, "."), ["a.c", "sub", "sub/b.md"]);
    for (arguments, message) in [
        ("'../src', exclude = ['[']", "unclosed character class"),
        ("'../src', exclude = ['./docs']", "cannot match"),
        ("'../src', exclude = ['/docs']", "cannot match"),
        ("'../src/a.c', exclude = ['a']", "is a file"),
    ] {
        project
            .write_recipe(&format!("x = local({arguments})"))
            .run("realise t/x")
            .assert_exit(2, &["defs/t.star:1", message]);
    }
}

#[test]
fn files_that_tcstore_created_are_omitted() {
    let project = Project::new();
    project.write_recipe("x = local('..')").write("defs/u.star", "_p = profile('aarch64')\ny = files('y')");
    let expected = ["defs", "defs/t.star", "defs/u.star"];
    assert_eq!(list_output(&project, "."), expected);
    project
        .write(".x.tar.tcstore-partial-abc/file", "")
        .run_shell(
            "$TCSTORE key generate team; $TCSTORE realise u/y --push cache --key team.key; mv team.key defs/renamed
             $TCSTORE export u/y --sources -o bundle.tar --store other; $TCSTORE import bundle.tar; rm bundle.tar
             test -L result; test -d .cache/tcstore/evaluations",
        )
        .assert_success();
    assert_eq!(list_output(&project, "."), expected);
}

#[test]
fn an_imported_bundle_selects_the_same_files_as_the_project() {
    let project = Project::new();
    let recipe = "x = merge('x', {
        'all': local('../src'),
        'some': local('../src', exclude = ['*.c']),
        'named': local('../src/generated'),
        'read': files('read', {'f': read('../src/config.local')}),
    })";
    project.write("original/defs/t.star", recipe).write("original/.git/HEAD", "");
    project.write("original/.gitignore", "generated/\n*.local\n*.o");
    create_files(&project, "original/src", &["a.c", "a.h", "unused.o", "config.local", "generated/b.o"]);
    let expected = project
        .run_shell("cd original; $TCSTORE realise t/x; $TCSTORE export t/x --sources -o ../b >&2")
        .assert_success()
        .stdout;
    assert!(!project.path("b/recipes/src/unused.o").exists());

    project.write("other/.git/HEAD", "").write("other/.gitignore", "*.h");
    let actual = project
        .run_shell("cd other; $TCSTORE import ../b >&2; cd x-recipes; $TCSTORE realise t/x")
        .assert_success()
        .stdout;
    assert_eq!(actual, expected);
}
