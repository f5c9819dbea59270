//! Pins the keys, digests, IDs and records of store format 1. Every key, digest, ID and record was written by the
//! released binary (commit d064985) for the equivalent recipe. A change here invalidates every store and cache.

use super::*;
use std::collections::{BTreeMap, HashMap};

const ARCHIVE_SHA256: &str = "9d08698b83b2decd9ba513db937e862935af61958dcca8de10dfe2af5debf017";
const MERGE_RECORD: &str = concat!(
    r#"{"key":"88f4c5f59715a763c91f76e7c5a287ad54e3ac08fa9699d27d44495487c5d3b3","outputs":{"out":{"name":"merged","#,
    r#""digest":"a1910447e92d923b826ceb8a835611fc9d4c1e4857ab9e5309946b3523199bf7","size":6,"#,
    r#""refs":["80aadd2592ebabb6f94ac434eb07b606bb085ded-dir","cda681e9b504d81f7d965473d3d977b3dde75e46-note"]}}}"#,
);

fn parse_path(path: &str) -> TreePath {
    TreePath::new(path).unwrap()
}

fn build_file_node(content: &str, executable: bool) -> Node {
    Node::File(Blob::of(content.as_bytes(), executable))
}

fn build_tree(entries: impl IntoIterator<Item = (&'static str, Node)>) -> Tree {
    let mut tree = Tree::default();
    for (path, node) in entries {
        tree.insert(parse_path(path), node).unwrap();
    }
    tree
}

/// A graph with the output of each stage.
#[derive(Default)]
struct Fixture {
    graph: Graph,
    outputs: HashMap<Input, Output>,
}

impl Fixture {
    fn add_stage(&mut self, name: &str, kind: Kind, tree: &Tree) -> Input {
        let name: Name = name.parse().unwrap();
        let input = Input::from(self.graph.add_stage(Derivation { name: name.clone(), kind }));
        let refs = self.graph[input.stage].refs().into_iter().map(|input| self.outputs[input].compute_id()).collect();
        self.outputs.insert(input.clone(), Output { name, digest: tree.compute_digest(), size: tree.size(), refs });
        input
    }

    fn add_files(&mut self) -> Input {
        let entries = BTreeMap::from([
            (parse_path("a.b"), Literal::File { bytes: "abc".into(), executable: false }),
            (parse_path("a/b"), Literal::File { bytes: "".into(), executable: false }),
            (parse_path("bin/run"), Literal::File { bytes: "abc".into(), executable: true }),
            (parse_path("link"), Literal::Link("../x".into())),
        ]);
        let tree = build_literal_tree(&entries).unwrap();
        self.add_stage("tree", Kind::Files { entries, is_file: false }, &tree)
    }

    fn add_local_file(&mut self) -> Input {
        let source = LocalSource { path: "/note".into(), is_file: true, ..LocalSource::default() };
        self.add_stage("note", Kind::Local(source), &build_tree([("note", build_file_node("abc", false))]))
    }

    fn add_local_directory(&mut self) -> Input {
        let source = LocalSource { path: "/dir".into(), ..LocalSource::default() };
        let tree = build_tree([("a", build_file_node("abc", false)), ("empty", Node::Directory)]);
        self.add_stage("dir", Kind::Local(source), &tree)
    }

    fn add_download(&mut self) -> Input {
        let fetch = Fetch { sha256: ARCHIVE_SHA256.parse().unwrap(), urls: Vec::new(), debian: None };
        self.add_stage("a.tar", Kind::Fetch(fetch), &Tree::default())
    }

    fn compute_stage_key(&self, input: &Input) -> String {
        let digest = Some(self.outputs[input].digest);
        let fields = KeyFields::compute(&self.graph, &self.graph[input.stage], |input| self.outputs.get(input), digest);
        fields.unwrap().compute_key().to_string()
    }
}

#[test]
fn files_stage_has_the_released_key_digest_and_id() {
    let mut fixture = Fixture::default();
    let input = fixture.add_files();
    let output = &fixture.outputs[&input];
    assert_eq!(fixture.compute_stage_key(&input), "e40e4228d7aa338affe72204cc8f1ae45484764ed966189653d42b74ebd4a370");
    assert_eq!(output.digest.to_string(), "f770f353e42ab7af0d66f504f15942c517ae3b424c4a0057fd8e118fd36f4a52");
    assert_eq!(output.compute_id().to_string(), "e0e5966bcd9c4fef0fec7f952632fba0af7dd193-tree");
}

#[test]
fn local_stages_have_the_released_keys() {
    let mut fixture = Fixture::default();
    let file = fixture.add_local_file();
    let directory = fixture.add_local_directory();
    let keys = [fixture.compute_stage_key(&file), fixture.compute_stage_key(&directory)];
    assert_eq!(keys[0], "2c1e6bba6d835de1d843a35b0eba412fc57b40db1bae016f1d996b18565c488f");
    assert_eq!(keys[1], "c992d40fd5767d72edc8c859eb3ad7e7ac69809a57a3bdd8566ba9094f707eed");
}

#[test]
fn fetch_and_unpack_have_the_released_keys() {
    let mut fixture = Fixture::default();
    let download = fixture.add_download();
    let unpack = Unpack {
        archives: vec![download.clone()],
        member: Some("inner.tar".into()),
        drop: Some(parse_path("top")),
        only: vec!["a".into()],
        exclude: vec!["b".into()],
    };
    let unpacked = fixture.add_stage("unpacked", Kind::Unpack(unpack), &Tree::default());
    let keys = [fixture.compute_stage_key(&download), fixture.compute_stage_key(&unpacked)];
    assert_eq!(keys[0], "537620d3abd22d5f663ff57ac3fefbfa8afe29df522c11cbdeb53faa81c00c20");
    assert_eq!(keys[1], "c18417aab4402d346e252d3a13d5f0bd70ac3a9e3006fb71c28491e195ff0cde");
}

#[test]
fn merge_has_the_released_record_and_id() {
    let mut fixture = Fixture::default();
    let parts = vec![(parse_path("x"), fixture.add_local_file()), (parse_path("y"), fixture.add_local_directory())];
    let file = build_file_node("abc", false);
    let tree = build_tree([("x/note", file.clone()), ("y/a", file), ("y/empty", Node::Directory)]);
    let merge = Merge { parts, needs_only: Some(vec!["libc.so.6".into()]) };
    let input = fixture.add_stage("merged", Kind::Merge(merge), &tree);
    let output = fixture.outputs[&input].clone();
    assert_eq!(output.compute_id().to_string(), "bd856d3d5ff8e3df155148746491dad84bdd4269-merged");

    let key = fixture.compute_stage_key(&input).parse().unwrap();
    let record = Record { key, outputs: [(Name::out(), output)].into() };
    assert_eq!(serde_json::to_string(&record).unwrap(), MERGE_RECORD);
    assert_eq!(serde_json::from_str::<Record>(MERGE_RECORD).unwrap(), record);
}

#[test]
fn script_has_the_released_key() {
    let mut fixture = Fixture::default();
    let seed = Kind::Files { entries: BTreeMap::new(), is_file: false };
    let script = Script {
        text: "true".into(),
        env: [("A".into(), "1".into())].into(),
        mounts: BTreeMap::from([
            ("/src/tree".into(), fixture.add_files()),
            ("/src/note".into(), fixture.add_local_file()),
            ("/src/download".into(), fixture.add_download()),
            ("/usr".into(), fixture.add_stage("seed", seed, &Tree::default())),
        ]),
        outputs: ["debug", "dev", "out"].map(|name| name.parse().unwrap()).into(),
        refs: vec![fixture.add_local_directory()],
        strip: Strip::Split,
        keep_symbols: vec!["lib/*".into()],
        limits: TimeLimits::default(),
    };
    let input = fixture.add_stage("script", Kind::Script(script), &Tree::default());
    assert_eq!(fixture.compute_stage_key(&input), "f2eb1777f841e7c8cc09ef15ea38a255082c059c4cb5c5c65ed5fd837893ec5e");
}

#[test]
fn manifest_has_the_released_encoding() {
    let tree = build_tree([("d/x", build_file_node("", true)), ("l", Node::Link("d/x".into()))]);
    let manifest = "d d\0x af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262 0 d/x\0l l\0d/x\0";
    assert_eq!(tree.encode_manifest(), manifest.as_bytes());
    assert_eq!(Tree::from_manifest(manifest.as_bytes()).unwrap(), tree);
}
