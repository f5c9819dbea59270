//! Fuzzes the formats of a store: manifests, info files, records, roots, output IDs and tree paths.

use super::{
    archives::assert_contained,
    support::{dispatch_input, encode_seeds, replace_file, with_store},
};
use crate::{
    model::{Blob, Hash, Name, Node, Output, OutputId, Record, Tree, TreePath},
    object_file::normalize_path,
    store::RootEntry,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

pub fn check_input(input: &[u8]) -> bool {
    let checks = [
        check_manifest,
        check_info_file,
        check_json::<Record>,
        check_json::<RootEntry>,
        check_output_id,
        check_tree_path,
    ];
    dispatch_input(input, &checks)
}

fn check_manifest(payload: &[u8]) -> bool {
    let Ok(tree) = Tree::from_manifest(payload) else { return false };
    assert_contained(&tree);
    assert_eq!(Tree::from_manifest(&tree.encode_manifest()).unwrap(), tree);
    assert!(tree.files().all(|(_, blob)| blob.size <= tree.size()));
    true
}

/// An info file is accepted only if it describes the output that it is named after.
fn check_info_file(payload: &[u8]) -> bool {
    let id = create_output().compute_id();
    with_store(|store| {
        replace_file(&store.root().join("info").join(id.to_string()), payload);
        store.outputs().read_manifest(&id).inspect(|tree| assert_eq!(*tree, create_tree())).is_ok()
    })
}

/// Checks that a parsed `T` survives a round trip through JSON.
pub(super) fn check_json<T: Serialize + DeserializeOwned>(payload: &[u8]) -> bool {
    let Ok(value) = serde_json::from_slice::<T>(payload) else { return false };
    let encoded = serde_json::to_string(&value).unwrap();
    assert_eq!(serde_json::to_string(&serde_json::from_str::<T>(&encoded).unwrap()).unwrap(), encoded);
    true
}

fn check_output_id(payload: &[u8]) -> bool {
    let text = String::from_utf8_lossy(payload);
    let sanitised = Name::sanitise(&text);
    assert_eq!(sanitised.parse::<Name>().unwrap(), sanitised);
    let Ok(id) = text.parse::<OutputId>() else { return false };
    assert!(id.to_string().eq_ignore_ascii_case(&text));
    assert!(!text.contains(['/', '\0']));
    true
}

fn check_tree_path(payload: &[u8]) -> bool {
    let Ok(path) = TreePath::new(payload) else { return false };
    assert_eq!(normalize_path(path.as_path()), (path.as_path().to_owned(), false));
    let (top, remainder) = path.split_first_component();
    assert_eq!(top.join(&remainder).unwrap(), path);
    true
}

fn create_tree() -> Tree {
    let mut tree = Tree::default();
    for (path, node) in [
        ("directory/file", Node::File(Blob::of(b"text", false))),
        ("program", Node::File(Blob::of(b"", true))),
        ("symlink", Node::Link("directory/file".into())),
    ] {
        tree.insert(TreePath::new(path).unwrap(), node).unwrap();
    }
    tree
}

fn create_output() -> Output {
    let tree = create_tree();
    let reference = OutputId { hash: [10; _], name: Name::out() };
    Output { name: Name::out(), digest: tree.compute_digest(), size: tree.size(), refs: [reference].into() }
}

pub(super) fn create_record() -> Record {
    serde_json::from_value(json!({"key": Hash::of(b"key"), "outputs": {"out": create_output()}})).unwrap()
}

pub fn create_seeds() -> Vec<Vec<u8>> {
    let manifest = create_tree().encode_manifest();
    let output = create_output();
    let record = create_record();
    let root = json!({
        "link": "/project/result",
        "attr": "a/b",
        "defs": "/project/defs",
        "output": output.compute_id(),
        "keys": [record.key],
        "owner": {"command": "run", "directory": "/project"},
        "mount_point": "/project",
    });
    encode_seeds([
        manifest.clone(),
        [serde_json::to_vec(&output).unwrap(), manifest].join(&b'\n'),
        serde_json::to_vec(&record).unwrap(),
        root.to_string().into(),
        output.compute_id().to_string().into(),
        "./a//b/c".into(),
    ])
}
