use crate::support::Project;
use serde_json::Value;

/// Creates a project in which `t/kit` is an aarch64 toolchain without a compiler. `overrides` are Starlark keyword
/// arguments that replace keys of its profile.
pub fn create_project(compiler: &str, overrides: &str) -> Project {
    let project = Project::new();
    project.write_recipe(&format!(
        r#"
load("@tcstore//toolchain/integration/recipe.star", "integration")
load("@tcstore//toolchain/metadata.star", "profile_file")
_target = struct(**(profile("aarch64") | dict({overrides})))
_library = files("library", {{_target.triple + "/sysroot/usr/lib/pkgconfig/a.pc": read("a.pc")}})
kit = merge("kit", [integration(_target, "{compiler}"), profile_file(_target, "{compiler}"), _library])
other = files("other", {{"a": "a"}})
"#
    ));
    project.write("defs/a.pc", "Name: a\nDescription: a\nVersion: 1\nCflags: -I/usr/include/a\n");
    project
}

pub fn read_variables(compiler: &str, overrides: &str) -> Value {
    create_project(compiler, overrides).run("env --json t/kit").assert_success().parse_json()["variables"].take()
}

/// Gives `t/kit` a different store path.
pub fn change_toolchain(project: &Project) {
    project.write("defs/a.pc", project.read("defs/a.pc") + "\n");
}

/// Creates `stubs/NAME` for each of the space-separated `names`. A stub prints each of its arguments in brackets.
pub fn create_stubs(project: &Project, names: &str) {
    project.write("stub.sh", "#!/bin/sh\nprintf '[%s]' \"$@\"\n");
    project.run_shell(&format!("for name in {names}; do install -D stub.sh stubs/$name; done")).assert_success();
}
