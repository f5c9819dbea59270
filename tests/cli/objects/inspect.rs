use crate::support::Project;

const RECIPE: &str = "
base = derivation(name = 'base', srcs = {'in': local('in')}, env = {'LEVEL': '1'}, script = 'cd $out\\ncp /src/in/f base')
middle = derivation(name = 'middle', srcs = {'base': base}, script = 'cp /src/base/base $out/middle')
fixed = files('fixed', {'fixed': 'x'})
inner = merge('inner', [middle])
x = merge('x', [inner, fixed])
";

fn create_built_project() -> Project {
    let project = Project::with_seed();
    project.write("defs/in/f", "one\n").write_recipe(RECIPE).run("realise t/x").assert_success();
    project
}

#[test]
fn why_rebuild_reports_the_changed_line_variable_or_input() {
    let project = create_built_project();
    let explain_rebuild = |recipe: &str| project.write_recipe(recipe).run("why-rebuild t/x").assert_success().stdout;
    assert_eq!(explain_rebuild(RECIPE), "nothing under t/x needs building\n");
    let dependent_report = "t/middle may be built:\n  input /src/base (t/base) may change\n";
    assert_eq!(
        explain_rebuild(&RECIPE.replace("cp /src/in", "cp -v /src/in")),
        format!(
            "t/base will be built:\n  script line 2 was: cp /src/in/f base\n  script line 2 is now: cp -v /src/in/f base\n{dependent_report}"
        )
    );
    assert_eq!(
        explain_rebuild(&RECIPE.replace("'1'", "'2'")),
        format!("t/base will be built:\n  env LEVEL changed from \"1\" to \"2\"\n{dependent_report}")
    );
    assert_eq!(
        explain_rebuild(&RECIPE.replace("LEVEL", "DEPTH")),
        format!("t/base will be built:\n  env DEPTH was added: \"1\"\n  env LEVEL was removed\n{dependent_report}")
    );
    project.write("defs/in/f", "two\n");
    assert_eq!(
        explain_rebuild(RECIPE),
        format!("t/base will be built:\n  input /src/in (in) changed\n{dependent_report}")
    );
}

#[test]
fn why_rebuild_prints_the_name_of_a_removed_input_unchanged() {
    let project = Project::with_seed();
    project.write_stage("true", "srcs = {'mount': files('a')}").run("realise t/x").assert_success();
    let report = project.write_stage("true", "").run("why-rebuild t/x").assert_success().stdout;
    assert_eq!(report, "t/x will be built:\n  input /src/mount was removed\n");
}

#[test]
fn why_depends_shows_the_chain_of_references() {
    let project = create_built_project();
    let chain = project.run("why-depends result t/middle").assert_success().stdout;
    assert_eq!(
        chain.lines().map(|line| line.rsplit('-').next().unwrap()).collect::<Vec<_>>(),
        ["x", "inner", "middle"]
    );
    project
        .run("why-depends t/x t/base")
        .assert_exit(1, &[])
        .assert_stdout(&["does not refer to", "t/x -> t/inner -> t/middle -> t/base"]);
}

#[test]
fn graph_shows_state_time_and_size() {
    let project = create_built_project();
    project.run("graph t/x").assert_success().assert_stdout(&[
        "t/x (built, 5 B)\n├── t/inner (built, 4 B)\n│   └── t/middle (built, ",
        " s, 4 B)",
        "└── t/fixed",
    ]);
    project.write_recipe(&format!(
        "{}odd = {{'<a\"&': files('odd')}}\ntop = merge('top', [x] + odd.values())",
        RECIPE.replace("'1'", "'2'")
    ));
    project.run("graph --format dot t/top").assert_success().assert_stdout(&[
        "t/base\\nwill build",
        "t/middle\\nmay build",
        "t/odd/<a\\\"&amp;",
    ]);
    project.run("graph --format svg t/top").assert_success().assert_stdout(&["<svg", "t/odd/&lt;a"]);
}

#[test]
fn diff_reports_the_first_stage_that_diverged() {
    let project = create_built_project();
    project.run("diff result t/x").assert_success();
    project
        .write_recipe(&RECIPE.replace("cp /src/in/f base", "echo longer > base"))
        .run("realise -o new t/x")
        .assert_success();
    let run = project.run("diff result t/x").assert_exit(1, &[]).assert_stdout(&[
        "middle",
        "-one",
        "+longer",
        "diverged is base: its recipe",
    ]);
    assert!(!run.stdout.contains("fixed"));
    let closures = project.run("diff --closure result new").assert_exit(1, &[]).stdout;
    let rows: Vec<_> = closures.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows[1..4], ["fixed 1 B 1 B same", "inner 4 B 7 B differs, +3 B", "middle 4 B 7 B differs, +3 B"]);
}

#[test]
fn diff_accepts_an_output_of_another_store() {
    let recipe = RECIPE.replace("cp /src/in/f base", "head -c 9 /dev/urandom > base");
    let first_project = Project::with_seed();
    let second_project = Project::with_seed();
    for project in [&first_project, &second_project] {
        project.write("defs/in/f", "").write_recipe(&recipe).run("realise t/x").assert_success();
    }
    let run = first_project
        .run(&format!("diff --json result {}", second_project.path("result").display()))
        .assert_exit(1, &[]);
    assert_eq!(run.parse_json()["first_divergence"], serde_json::json!({"name": "base", "same_key": true}));
}

#[test]
fn diff_compares_plain_directories_and_writes_escaped_html() {
    let project = Project::new();
    project.write("a/<b>.txt", "<script>1</script>\n").write("b/<b>.txt", "<script>2</script>\n");
    project.run("diff a b --html page.html").assert_exit(1, &[]);
    let page = project.read("page.html");
    assert!(page.contains("&lt;script&gt;2") && !page.contains("<script>") && !page.contains("<b>.txt"));
    assert_eq!(project.run("diff a b --html").assert_exit(1, &[]).stdout, page);
    assert!(!project.store_path().exists());
    project.run("diff a missing").assert_exit(2, &["missing is not a file or directory"]);
    project.run("diff --closure a b").assert_exit(2, &["no closure"]);
}
