use crate::support::Project;
use serde_json::Value;
use std::collections::BTreeMap;

/// A project whose profile `board` is `text`.
pub fn create_project(text: &str) -> Project {
    let project = Project::new();
    project.write("defs/targets/board.toml", text);
    project
}

/// A project with the code blocks of `page` whose first line names a file, each appended to that file.
pub fn create_documented_project(page: &str) -> Project {
    let mut files: BTreeMap<&str, String> = BTreeMap::new();
    for block in page.split("```").skip(1).step_by(2) {
        let (_language, code) = block.split_once('\n').unwrap();
        let Some(path) = code.lines().next().unwrap().strip_prefix("# ") else { continue };
        files.entry(path).or_default().push_str(code);
    }
    let project = Project::new();
    for (path, text) in files {
        project.write(path, text);
    }
    project
}

pub fn read_settings(project: &Project, profile_name: &str) -> Value {
    project.run(&format!("target show --json {profile_name}")).assert_success().parse_json()["settings"].take()
}
