use crate::support::Project;
use std::os::unix::fs::MetadataExt;

#[test]
fn parts_are_combined_by_hard_links() {
    let project = Project::new();
    project.write_recipe(
        "a = files('a', {'d/same': 'x', 'd/a': 'a'})\nb = files('b', {'d/same': 'x'}, programs = {'run': 'x'}, links = {'l': 'd'})\n\
         x = merge('x', [a, b, ('deep/er', a)])\ny = merge('y', {'': a, 'sub': b})",
    );
    project.run("realise t/x t/a t/y").assert_success();
    assert_eq!(
        (project.list_names("result"), project.list_names("result-3")),
        (["d", "deep", "l", "run"].map(String::from).into(), ["d", "sub"].map(String::from).into())
    );
    let get_inode = |path| project.path(path).metadata().unwrap().ino();
    assert_eq!(get_inode("result/deep/er/d/a"), get_inode("result-2/d/a"));
    assert_ne!(get_inode("result/run"), get_inode("result/d/same"));
    let closure = project.run("closure --json result").assert_success().parse_json();
    let names: Vec<_> =
        closure["outputs"].as_array().unwrap().iter().map(|output| output["name"].as_str().unwrap()).collect();
    assert_eq!((names, &closure["total_size"]), (vec!["x", "a", "b"], &3.into()));
}

#[test]
fn a_conflict_names_the_file_and_both_parts() {
    let project = Project::new();
    for other in ["{'d/f': 'other'}", "programs = {'d/f': 'x'}", "{'d/f/deeper': 'x'}"] {
        project.write_recipe(&format!(
            "a = files('a', {{'d/f': 'x'}})\nb = files('b', {other})\nx = merge('x', [files('c', {{'c': ''}}), a, b])"
        ));
        project.run("realise t/x").assert_exit(1, &["t/a and t/b both have `d/f`"]);
    }
}

#[test]
fn references_follow_into_closures_and_roles() {
    let project = Project::with_seed();
    project.write_recipe(
        "library = files('library', {'lib/data': 'needed'})\n\
         tool = derivation(name = 'tool', refs = [library], outputs = ['out', 'dev'], script = 'echo > $dev/header')\n\
         x = derivation(name = 'x', tools = [tool], srcs = {'dev': tool.dev}, script = 'cp /tools/lib/data /src/dev/header $out')",
    );
    project.run("realise t/x t/tool.dev").assert_success();
    assert_eq!((project.read("result/data"), project.list_names("result-2")), ("needed".into(), vec!["header".into()]));
    project.run("closure t/tool").assert_success().assert_stdout(&["-tool", "-library"]);
    assert!(!project.run("closure t/x").assert_success().stdout.contains("tool"));
}
