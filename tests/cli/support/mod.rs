pub mod cache;
pub mod http;
pub mod interrupt;
pub mod tls;

use serde_json::Value;
use std::{
    fs,
    io::{self, BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::LazyLock,
    time::{Duration, Instant},
};

/// Contains the projects and the shared stores, which persist between test runs.
static TEST_DIR: LazyLock<PathBuf> = LazyLock::new(|| {
    let base = std::env::var_os("TCSTORE_TEST_DIR").map_or(env!("CARGO_TARGET_TMPDIR").into(), PathBuf::from);
    let directory = base.join(format!("user-{}", nix::unistd::geteuid()));
    fs::create_dir_all(&directory).unwrap();
    directory.canonicalize().unwrap()
});

/// The files that make the seed valid, relative to its shared store.
static SEED: LazyLock<Vec<String>> = LazyLock::new(|| realise_in_shared_store(&Project::new(), "seed/default", "seed"));

/// Realises an attribute in a shared store, and lists the files that make it valid there.
fn realise_in_shared_store(project: &Project, attr: &str, store: &str) -> Vec<String> {
    project.run_in_shared_store(store, &format!("realise --no-link {attr}"));
    let closure = project.run_in_shared_store(store, &format!("closure --json {attr}")).parse_json();
    let ids = closure["outputs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|output| output["path"].as_str().unwrap().rsplit('/').next().unwrap());
    ids.flat_map(|id| [format!("outputs/{id}"), format!("info/{id}")])
        .chain(["records".into(), "format".into()])
        .collect()
}

/// Returns `TCSTORE_TEST_BINARY`, or else the binary that Cargo built.
pub fn get_binary_path() -> PathBuf {
    std::env::var_os("TCSTORE_TEST_BINARY").map_or(env!("CARGO_BIN_EXE_tcstore").into(), PathBuf::from)
}

fn is_proxy_variable(variable: &str) -> bool {
    variable.to_lowercase().ends_with("_proxy")
}

/// A directory with a `defs/` and a store of its own.
pub struct Project {
    pub root: PathBuf,
}

impl Project {
    /// Creates a project without a seed, which suffices for stages that run no script.
    pub fn new() -> Self {
        Self { root: tempfile::tempdir_in(&*TEST_DIR).unwrap().keep() }
    }

    /// Hard-links the seed into the store. A test must not modify those files.
    pub fn with_seed() -> Self {
        let project = Self::new();
        fs::create_dir(project.store_path()).unwrap();
        project.link_shared_files("seed", &SEED);
        // The first command that opens the store creates its remaining directories.
        project.run("roots").assert_success();
        project
    }

    /// Hard-links `attr` into a store that has the seed. Its download is shared between test runs.
    pub fn link_download(&self, attr: &str) -> &Self {
        self.link_shared_files("downloads", &realise_in_shared_store(self, attr, "downloads"));
        self
    }

    /// Runs tcstore on the shared store named `store`.
    pub fn run_in_shared_store(&self, store: &str, line: &str) -> Run {
        let mut command = self.create_tcstore_command(line);
        command.env("TCSTORE_STORE", TEST_DIR.join(store));
        // The download uses the default mirrors, unless the test's own environment overrides them.
        command.env_remove("TCSTORE_DEBIAN_MIRRORS");
        command.envs(std::env::vars().filter(|(name, _)| name == "TCSTORE_DEBIAN_MIRRORS" || is_proxy_variable(name)));
        Run::capture(command).assert_success()
    }

    fn link_shared_files(&self, store: &str, files: &[String]) {
        let mut copy = Command::new("cp");
        copy.current_dir(TEST_DIR.join(store)).args(["-alf", "--parents", "-t"]).arg(self.store_path()).args(files);
        Run::capture(copy).assert_success();
    }

    /// Creates a project whose seed has only bash, for tests that fill and rehash a store hundreds of times.
    pub fn with_bash_seed() -> Self {
        let project = Self::new();
        let (seed, libraries) = (TEST_DIR.join("seed").join(&SEED[0]), "lib/x86_64-linux-gnu");
        project
            .write("defs/seed.star", "default = local('bash')")
            .run_shell(&format!(
                "mkdir -p defs/bash/{{bin,lib,lib64}}; cd defs/bash; seed='{}'; cp \"$seed\"/bin/bash bin\n\
             cp \"$seed\"/{libraries}/lib{{c,tinfo}}.so.6 lib; cp \"$seed\"/{libraries}/ld-linux-x86-64.so.2 lib64",
                seed.display()
            ))
            .assert_success();
        project
    }

    /// Returns the sorted names of the valid outputs, without their hashes.
    pub fn list_output_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.list_names("store/info").iter().map(|id| id[41..].to_owned()).collect();
        names.sort();
        names
    }

    pub fn store_path(&self) -> PathBuf {
        self.path("store")
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    /// Writes `defs/t.star`, whose values are the attributes `t/NAME`.
    pub fn write_recipe(&self, text: &str) -> &Self {
        self.write("defs/t.star", text)
    }

    /// Defines `t/x` as a derivation with `script` and the additional Starlark `arguments`.
    pub fn write_stage(&self, script: &str, arguments: &str) -> &Self {
        self.write("defs/x.sh", script)
            .write_recipe(&format!("x = derivation(name = 'x', script = read('x.sh'), {arguments})"))
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Returns the sorted names in a directory.
    pub fn list_names(&self, path: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(path)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// Creates a command that runs in the project, without the host's tcstore settings.
    pub fn create_command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).env_clear().env("PATH", std::env::var_os("PATH").unwrap()).stdin(Stdio::null());
        command.env("HOME", &self.root).env("TCSTORE_STORE", self.store_path()).env("TCSTORE_DEBIAN_MIRRORS", "");
        command.env("TCSTORE", get_binary_path());
        command
    }

    /// Splits `line` into arguments at whitespace.
    pub fn create_tcstore_command(&self, line: &str) -> Command {
        let mut command = self.create_command(get_binary_path());
        command.args(line.split_whitespace());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::capture(self.create_tcstore_command(line))
    }

    /// Runs a bash script in which `$TCSTORE` is the binary.
    pub fn run_shell(&self, line: &str) -> Run {
        let mut command = self.create_command("bash");
        command.args(["-euc", line]);
        Run::capture(command)
    }

    /// Realises attributes, and returns the sorted labels of the stages whose scripts ran.
    pub fn realise_and_list_built(&self, arguments: &str) -> Vec<String> {
        let mut built: Vec<String> = serde_json::from_value(
            self.run(&format!("realise --json {arguments}")).assert_success().parse_json()["built"].take(),
        )
        .unwrap();
        built.sort();
        built
    }

    /// Starts tcstore, and returns once a line of its stderr contains `text`.
    pub fn start_until(&self, line: &str, text: &str) -> ChildGuard {
        // A shell that runs the tests in the background makes them ignore SIGINT.
        let mut command = self.create_command("env");
        command.arg("--default-signal").arg(get_binary_path()).args(line.split_whitespace());
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let running = ChildGuard(child);
        let mut seen = Vec::new();
        assert!(
            lines.by_ref().inspect(|line| seen.push(line.clone())).any(|line| line.contains(text)),
            "no {text:?} in {seen:#?}"
        );
        std::thread::spawn(|| lines.for_each(drop));
        running
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        let _ = remove_tree(&self.root);
    }
}

/// Removes `path` if it exists, including read-only directories.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(metadata) if metadata.is_dir() => {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove_tree(&entry?.path()))?;
            fs::remove_dir(path)
        }
        _ => fs::remove_file(path),
    }
}

/// A process that is killed when the test ends.
pub struct ChildGuard(pub Child);

impl ChildGuard {
    pub fn send_signal(&self, signal: nix::sys::signal::Signal) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.0.id() as i32), signal).unwrap();
    }
}

impl Drop for ChildGuard {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn capture(mut command: Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn assert_success(self) -> Self {
        self.assert_exit(0, &[])
    }

    /// Checks the exit code, and that stderr contains each of `texts`.
    #[track_caller]
    pub fn assert_exit(self, code: i32, texts: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        for text in texts {
            assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        }
        self
    }

    /// Checks that stdout contains each of `texts`.
    #[track_caller]
    pub fn assert_stdout(self, texts: &[&str]) -> Self {
        for text in texts {
            assert!(self.stdout.contains(text), "no {text:?} in:\n{}\n{}", self.stdout, self.stderr);
        }
        self
    }

    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}", self.stdout))
    }
}

/// Counts the host's processes whose command line contains `marker`.
pub fn count_processes(marker: &str) -> usize {
    let command_lines =
        fs::read_dir("/proc").unwrap().filter_map(|entry| fs::read(entry.ok()?.path().join("cmdline")).ok());
    command_lines.filter(|line| String::from_utf8_lossy(line).contains(marker)).count()
}

/// Polls `condition`. The timeout only prevents a broken test from hanging.
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting until {description}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
