use super::{ChildGuard, Project, Run, wait_until};
use serde_json::Value;
use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::Stdio,
};

/// `t/kit` is a merge of `tool` and `lib`. `tool` refers to `data`, and `scaffold` is only a build-time dependency.
pub const RECIPE: &str = r#"
scaffold = derivation(name = "scaffold", script = "echo private words; echo private > $out/text")
data = derivation(name = "data", script = "seq 30000 | shuf --random-source=/usr/bin/bash > $out/data")
lib = derivation(name = "lib", script = "echo making lib; echo one > $out/lib")
tool = derivation(
    name = "tool",
    srcs = {"s": scaffold},
    refs = [data],
    script = "cd $out; mkdir bin empty; wc -l < /src/s/text > bin/a; chmod +x bin/a; cp bin/a b; ln -s .//bin/./a link",
)
kit = merge("kit", [tool, lib])
"#;

/// A project that has built `t/kit`, with the key `k.key`.
pub struct Builder {
    pub project: Project,
    pub key: String,
}

impl std::ops::Deref for Builder {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Builder {
    pub fn unbuilt(recipe: &str) -> Self {
        let project = Project::with_seed();
        let key = project.write_recipe(recipe).run("key generate k").assert_success().stdout.trim().to_owned();
        Self { project, key }
    }

    pub fn new() -> Self {
        let builder = Self::unbuilt(RECIPE);
        builder.run("realise t/kit").assert_success();
        builder
    }

    /// With `t/kit` pushed to the directory `cache`.
    pub fn pushed() -> Self {
        let builder = Self::new();
        builder.push_kit("");
        builder
    }

    pub fn push_kit(&self, arguments: &str) -> Value {
        self.run(&format!("push --json t/kit --to cache --key k.key {arguments}")).assert_success().parse_json()
    }

    pub fn cache_path(&self) -> String {
        self.path("cache").display().to_string()
    }

    /// Returns a project with the same definitions and an empty store.
    pub fn create_client(&self) -> Project {
        let client = Project::new();
        client.write_recipe(&self.read("defs/t.star"));
        client
    }

    /// Passes `--no-build`, because a build would download the seed.
    pub fn download_attribute(&self, client: &Project, attr: &str, from: &str) -> Run {
        client.run(&format!("realise --json --no-build {attr} --from {from} --trust {}", self.key))
    }

    /// Reads the store's record of the stage `name`.
    pub fn read_record(&self, name: &str) -> Value {
        let read_json = |file| serde_json::from_str::<Value>(&self.read(&format!("store/records/{file}"))).unwrap();
        self.list_names("store/records")
            .into_iter()
            .map(read_json)
            .find(|record| record["outputs"]["out"]["name"] == name)
            .unwrap()
    }

    /// Expands `pattern`, such as `logs/{key}.zst`, for the stage `name`.
    pub fn format_entry(&self, name: &str, pattern: &str) -> String {
        let record = self.read_record(name);
        let pattern = pattern.replace("{key}", record["key"].as_str().unwrap());
        pattern.replace("{digest}", record["outputs"]["out"]["digest"].as_str().unwrap())
    }

    pub fn cache_file_path(&self, name: &str, pattern: &str) -> PathBuf {
        self.path("cache").join(self.format_entry(name, pattern))
    }

    pub fn start_server(&self, arguments: &str) -> CacheServer {
        let mut command = self.create_tcstore_command(&format!("serve --listen 127.0.0.1:0 --key k.key {arguments}"));
        let log = self.path("serve.log");
        let mut child = command.stdout(Stdio::piped()).stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let process = ChildGuard(child);
        CacheServer { url: url.unwrap_or_else(|| panic!("{}", self.read("serve.log"))).unwrap(), process, log }
    }
}

pub const ARCHIVE: &str = "archives/{digest}.tar.zst";
pub const RECORD: &str = "records/{key}.json";
pub const SIGNATURES: &str = "records/{key}.sig";
pub const LOG: &str = "logs/{key}.zst";

/// The names of a store's outputs, sorted.
pub fn list_output_names(project: &Project) -> Vec<String> {
    let mut names: Vec<_> = project.list_names("store/outputs").iter().map(|id| id[41..].to_owned()).collect();
    names.sort();
    names
}

pub fn to_sorted_strings(list: &Value) -> Vec<&str> {
    let mut list: Vec<_> = list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect();
    list.sort();
    list
}

pub fn flip_bit(path: PathBuf) {
    let mut bytes = fs::read(&path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(path, bytes).unwrap();
}

pub struct CacheServer {
    pub url: String,
    pub process: ChildGuard,
    log: PathBuf,
}

pub struct RawResponse {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl RawResponse {
    pub fn header(&self, name: &str) -> &str {
        let value = self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or_else(|| panic!("no {name} in {}", self.head))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

impl CacheServer {
    /// Sends `path` verbatim. An HTTP library would normalise it.
    pub fn send_request(&self, method: &str, path: &str, headers: &[&str], body: &[u8]) -> RawResponse {
        let address = self.url.strip_prefix("http://").unwrap();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let head = format!("{method} /{path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n{headers}");
        let mut stream = TcpStream::connect(address).unwrap();
        stream.write_all(&[format!("{head}Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()).unwrap();
        let mut bytes = Vec::new();
        // After an error response, the server may reset the connection.
        let _ = stream.read_to_end(&mut bytes);
        let head_length = bytes.windows(4).position(|window| window == b"\r\n\r\n").unwrap();
        let head = String::from_utf8_lossy(&bytes[..head_length]).into_owned();
        RawResponse { status: head[9..12].parse().unwrap(), head, body: bytes[head_length + 4..].to_vec() }
    }

    pub fn get(&self, path: &str) -> RawResponse {
        self.send_request("GET", path, &[], b"")
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_until(&format!("the server logged {text:?}"), || fs::read_to_string(&self.log).unwrap().contains(text));
    }
}
