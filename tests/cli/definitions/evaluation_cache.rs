//! A cached evaluation must equal an uncached one.

use crate::support::Project;
use proptest::{
    collection::vec,
    strategy::{Strategy, ValueTree},
    test_runner::TestRunner,
};

const CACHE_DIRECTORY: &str = ".cache/tcstore/evaluations";

/// Only an evaluation that resolves a profile is cached.
fn create_project() -> Project {
    let project = Project::new();
    project.write_recipe("x = files('x', {'f': profile('aarch64')['cpu'] + read('word')})").write("defs/word", "one");
    project
}

fn realise_and_read(project: &Project) -> String {
    project.run("realise t/x").assert_success();
    project.read("result/f")
}

/// Storing an entry replaces its inode.
fn list_entry_inodes(project: &Project) -> String {
    project.run_shell(&format!("find . -path './{CACHE_DIRECTORY}/*' -printf '%i\\n' | sort")).assert_success().stdout
}

#[test]
fn a_second_run_loads_the_graph_from_the_cache() {
    let project = create_project();
    let print_graph = || project.run("graph --json pkgs/cross/aarch64/gcc").assert_success().stdout;
    let uncached_graph = print_graph();
    let inodes = list_entry_inodes(&project);
    assert_eq!(inodes.lines().count(), 1);
    assert_eq!(print_graph(), uncached_graph);
    assert_eq!(list_entry_inodes(&project), inodes);
}

#[test]
fn cached_and_uncached_results_are_equal_after_generated_edits() {
    // Each runs in a project, with a random number in `$n`.
    const EDITS: [&str; 12] = [
        "true",
        "rm -f defs/word; echo $n > defs/word",
        "cp -p defs/t.star saved; echo \"x = files('x', {'f': profile('aarch64')['cpu'] + read('word') + '$n'})\" > defs/t.star; touch -r saved defs/t.star",
        "echo \"x = merge('x', [files('p', {'f': profile('aarch64')['cpu']}), local('word')])\" > defs/t.star",
        "printf \"def f(): pass\\nx = files('x', {'f': profile('aarch64')['cpu'] + str(f)})\" > defs/t.star",
        "rm -rf defs/targets; mkdir defs/targets; printf \"arch = 'aarch64'\\ncpu = 'cortex-a5$((n % 2 * 2 + 3))'\" > defs/targets/aarch64.toml",
        "rm -rf defs/targets",
        "rm -rf defs/targets; ln -s missing defs/targets",
        "echo $n > word-$n; ln -sf ../word-$n defs/word",
        "chmod +x defs/word",
        "mv defs old-$n; cp -a old-$n defs; rm -r old-$n; rm -f defs/word; echo replaced > defs/word",
        "ln -sfn \"$PWD/defs\" ../link",
    ];
    // Working directories, and the definitions as named from each. Four of them reach a/defs.
    const INVOCATIONS: [(&str, &str); 6] = [
        ("a", ""),
        ("a/build", "--defs ../defs"),
        ("a/build", "--defs $HOME/a/defs"),
        (".", "--defs a/defs"),
        ("b", ""),
        (".", "--defs link"),
    ];
    let project = create_project();
    project
        .run_shell("mkdir -p a/build b; cp -r defs a; mv defs b; ln -s a/defs link; touch not-a-directory")
        .assert_success();
    let steps = vec((0..EDITS.len(), 0..4, 0..1000, vec(0..INVOCATIONS.len(), 2)), 40);
    let mut hit_count = 0;
    for (edit, directory, number, invocations) in steps.new_tree(&mut TestRunner::deterministic()).unwrap().current() {
        let edited_project = if directory == 0 { "b" } else { "a" };
        project.run_shell(&format!("cd {edited_project}; n={number}; {}", EDITS[edit])).assert_success();
        for (working_directory, arguments) in invocations.into_iter().map(|index| INVOCATIONS[index]) {
            let evaluate = |environment: &str| {
                let run = project
                    .run_shell(&format!("cd {working_directory}; {environment} $TCSTORE {arguments} show --json t/x"));
                (run.code, run.stdout, run.stderr)
            };
            let expected = evaluate("XDG_CACHE_HOME=$HOME/not-a-directory");
            let inodes = list_entry_inodes(&project);
            assert_eq!(evaluate(""), expected, "in {working_directory} {arguments}, after {}", EDITS[edit]);
            if expected.0 == Some(0) && list_entry_inodes(&project) == inodes {
                hit_count += 1;
            }
        }
    }
    assert!(hit_count > 0, "the edits never left an entry valid");
}

#[test]
fn a_new_override_applies_from_another_working_directory() {
    let project = create_project();
    project
        .write_recipe("x = files('x', {'f': profile('aarch64')['cpu']})")
        .run_shell("rm defs/word; mkdir build")
        .assert_success();
    let show = "show --json pkgs/cross/aarch64/defaults";
    project.run(show).assert_success();
    project.write("defs/targets/aarch64.toml", "arch = 'aarch64'\ncpu = 'cortex-a53'");
    project
        .run_shell(&format!("cd build; $TCSTORE --defs $HOME/defs {show}"))
        .assert_success()
        .assert_stdout(&["cortex-a53"]);
}

#[test]
fn a_modified_added_or_removed_file_invalidates_the_entry() {
    let project = create_project();
    assert_eq!(realise_and_read(&project), "one");
    project.run_shell("cp -p defs/word old; printf two > defs/word; touch -r old defs/word").assert_success();
    assert_eq!(realise_and_read(&project), "two");
    project.write("defs/targets/aarch64.toml", "arch = 'aarch64'\ncpu = 'cortex-a53'");
    assert_eq!(realise_and_read(&project), "cortex-a53two");
    project.run_shell("rm -r defs/targets").assert_success();
    assert_eq!(realise_and_read(&project), "two");
}

#[test]
fn list_includes_new_files_and_values() {
    let project = create_project();
    project.run("list").assert_success().assert_stdout(&["t/x\n"]);
    project.write("defs/u.star", "y = files('y')").run("list").assert_success().assert_stdout(&["u/y\n"]);
    project.write("defs/u.star", "z = files('y')").run("list").assert_success().assert_stdout(&["u/z\n"]);
}

#[test]
fn a_retargeted_symlink_invalidates_the_entry() {
    let project = create_project();
    project.write_recipe("_p = profile('aarch64')\nx = local('f')").write("a", "same").write("b", "same");
    project
        .run_shell("ln -s ../a defs/f; $TCSTORE realise t/x; ln -sf ../b defs/f; rm a; $TCSTORE realise t/x")
        .assert_success();
}

#[test]
fn an_evaluation_that_reads_a_directory_is_not_cached() {
    let project = create_project();
    project
        .write_recipe("_p = profile('aarch64')\nx = local('check')")
        .write("defs/check/more.c", "")
        .run("graph t/x")
        .assert_success();
    assert!(!project.path(CACHE_DIRECTORY).exists());
}

#[test]
fn a_corrupt_entry_is_ignored() {
    // In Base64, `b25l` is "one" and `b25m` is "onf".
    let project = create_project();
    realise_and_read(&project);
    project.run_shell(&format!("cd {CACHE_DIRECTORY}; grep -q b25l *; sed -i s/b25l/b25m/ *")).assert_success();
    assert_eq!(realise_and_read(&project), "one");
}

#[test]
fn the_cache_is_private_and_contains_no_password() {
    let project = create_project();
    project
        .run_shell(&format!("mkdir -p {CACHE_DIRECTORY}; chmod 755 {CACHE_DIRECTORY}; $TCSTORE graph t/x"))
        .assert_success();
    assert_eq!(
        project.run_shell(&format!("stat -c %a {CACHE_DIRECTORY}{{,/*}}")).assert_success().stdout,
        "700\n600\n"
    );
    project.write_recipe("_p = profile('aarch64')\nx = fetch(['http://me:hunter2@127.0.0.1/a'], '0' * 64)");
    project.run("graph t/x").assert_success();
    project.run_shell("grep -r hunter2 .cache").assert_exit(1, &[]);
}
