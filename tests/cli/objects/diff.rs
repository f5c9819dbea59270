use crate::support::Project;

#[test]
fn html_report_is_not_written_into_a_store() {
    let project = Project::new();
    project.write_recipe("x = files('x', {'page.html': 'original'})").run("realise t/x").assert_success();
    project.write("a/f", "1").write("b/f", "2");
    std::os::unix::fs::symlink("result/new.html", project.path("dangling.html")).unwrap();
    for path in ["result/page.html", "result/new.html", "dangling.html", "store/new.html"] {
        project.run(&format!("diff a b --html {path}")).assert_exit(2, &[path, "store"]);
    }
    assert_eq!(project.read("result/page.html"), "original");
    assert!(!project.path("result/new.html").exists());
    assert!(!project.path("store/new.html").exists());
}

#[test]
fn files_and_closure_members_are_reported_as_added_or_removed() {
    let project = Project::new();
    project.write_recipe("old = files('old', {'first': ''})\nnew = files('new', {'second': ''})");
    project.run("realise t/old t/new").assert_success();
    project.run("diff result result-2").assert_exit(1, &[]).assert_stdout(&["first\n  removed: ", "second\n  added: "]);

    let table = project.run("diff --closure t/old t/new").assert_exit(1, &[]).stdout;
    for (stage, change) in [("old", "removed"), ("new", "added")] {
        assert!(table.lines().any(|line| line.starts_with(stage) && line.ends_with(change)), "{table}");
    }
}
