use crate::support::{Project, Run};

pub const CONTENT: &[u8] = b"abc";
/// The SHA-256 of `CONTENT`, from the first example in FIPS 180.
pub const SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
pub const PASSWORD: &str = "hunter2";

/// Creates a project in which `t/x` downloads `CONTENT` from `BASE_URL/MIRROR/file.txt`, for each of `mirrors`.
pub fn create_fetch_project(base_url: &str, mirrors: &[&str]) -> Project {
    let project = Project::new();
    let urls: Vec<_> = mirrors.iter().map(|mirror| format!("{base_url}/{mirror}/file.txt")).collect();
    project.write_recipe(&format!("x = fetch(urls = {urls:?}, sha256 = '{}')", SHA256.to_uppercase()));
    project
}

pub fn add_password(url: &str) -> String {
    url.replace("//", &format!("//me:{PASSWORD}@"))
}

pub fn run_with_env(project: &Project, arguments: &str, variables: &[(&str, &str)]) -> Run {
    let mut command = project.create_tcstore_command(arguments);
    command.envs(variables.iter().copied());
    Run::capture(command)
}

/// Asserts that `PASSWORD` is in neither the command's output nor any file in the store.
#[track_caller]
pub fn assert_password_is_hidden(project: &Project, run: &Run) {
    assert!(!run.stdout.contains(PASSWORD) && !run.stderr.contains(PASSWORD), "{run:?}");
    project.run_shell(&format!("grep -rl {PASSWORD} store")).assert_exit(1, &[]);
}
