use crate::support::Project;

#[test]
fn build_directories_in_memory_fit_in_the_machine_together() {
    let project = Project::with_seed();
    // Each stage borrows no token, so all 16 run at once.
    project.write_recipe(
        "_script = 'sleep 1; stat -f -c \"%T %b %S\" /build > $out/$INDEX'\n\
         x = merge('x', [derivation(name = 's', env = {'INDEX': str(i)}, script = _script) for i in range(16)])",
    );
    project.run("realise -j16 --build-dir memory t/x").assert_success();
    let script = "awk '$1 == \"tmpfs\" { kib += $2 * $3 / 1024 } /^MemTotal/ { total = $2 } END { print (kib > 0), (kib <= total) }' \
                  result/* /proc/meminfo";
    assert_eq!(project.run_shell(script).assert_success().stdout, "1 1\n");
}

#[test]
fn a_message_about_space_does_not_repeat_the_build() {
    let project = Project::with_seed();
    let run =
        project.write_stage("echo x > /dev/full", "").run("realise -v t/x").assert_exit(1, &["exited with code 1"]);
    assert_eq!(run.stderr.lines().filter(|line| line.starts_with("x> ") && line.contains("No space")).count(), 1);
}

#[test]
fn a_full_build_directory_in_memory_is_reported_as_such() {
    let project = Project::with_seed();
    project.write_stage("head -c $(($(stat -f -c '%b * %S' .) + 1)) /dev/zero > big", "");
    // Many jobs leave the minimum of memory for the directory.
    project
        .run("realise -j999 --build-dir memory t/x")
        .assert_exit(1, &["filled its in-memory build directory", "--build-dir disk"]);
}

#[test]
fn failures_with_one_name_are_kept_apart() {
    let project = Project::with_seed();
    project.write_recipe(
        "a = derivation(name = 'libc', script = 'touch from-a; false')\n\
         b = derivation(name = 'libc', script = 'touch from-b; false')",
    );
    project.run("realise --keep-going --keep-failed t/a t/b").assert_exit(1, &["t/a failed", "t/b failed"]);
    assert_eq!(project.run("debug t/a -- ls").assert_success().stdout, "from-a\n");
    assert_eq!(project.run("debug t/b -- ls").assert_success().stdout, "from-b\n");

    // A directory that a shell is using survives another failure of its own stage.
    project.run("debug t/a -- touch edited").assert_success();
    let shell = project.start_until("debug t/a -- sleep 600", "kept in");
    project.run("realise --keep-failed t/a").assert_exit(1, &["t/a failed"]);
    assert_eq!(
        project.run_shell("ls store/kept/*/build/edited | wc -l; ls store/kept | wc -l").assert_success().stdout,
        "1\n3\n"
    );
    drop(shell);
    project.run("realise --keep-failed t/a").assert_exit(1, &["t/a failed"]);
    assert_eq!(project.list_names("store/kept").len(), 2);
}
