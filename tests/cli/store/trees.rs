//! Arbitrary trees keep their digest through the store, an archive, a cache, a merge and the collector.

use crate::support::{Project, interrupt::create_proptest_config};
use proptest::{collection::vec, prelude::*};
use std::os::unix::fs::PermissionsExt;
use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, path::PathBuf};

#[derive(Clone, Debug)]
enum Entry {
    Directory,
    File(Vec<u8>, bool),
    Link(Vec<u8>),
}

fn generate_name() -> impl Strategy<Value = Vec<u8>> {
    let generate_byte = || (1..=255u8).prop_map(|byte| if byte == b'/' { b'\n' } else { byte });
    let special_names = prop::sample::select(["a", "a b", "a\n", "-", "a.", "é", "...", "\\"].map(Vec::from).to_vec());
    prop_oneof![3 => special_names, 2 => vec(generate_byte(), 3..12), 1 => vec(generate_byte(), 255)]
}

fn generate_entry() -> impl Strategy<Value = Entry> {
    let special_targets =
        prop::sample::select([".", "..", "/", "a//b/", "./a/.", "../../nowhere", "a"].map(Vec::from).to_vec());
    prop_oneof![
        Just(Entry::Directory),
        (vec(0..2u8, 0..3), any::<bool>()).prop_map(|(bytes, executable)| Entry::File(bytes, executable)),
        prop_oneof![special_targets, vec(1..=255u8, 1..400)].prop_map(Entry::Link),
    ]
}

/// Skips an entry that conflicts with an earlier one.
fn write_tree(root: PathBuf, entries: Vec<(Vec<Vec<u8>>, Entry)>) {
    fs::create_dir_all(&root).unwrap();
    for (names, entry) in entries {
        let path = root.join(OsStr::from_bytes(&names.join(&b'/')));
        let is_directory_or_missing =
            |ancestor: &std::path::Path| ancestor.symlink_metadata().map_or(true, |metadata| metadata.is_dir());
        if path.symlink_metadata().is_ok() || !path.ancestors().all(is_directory_or_missing) {
            continue;
        }
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match entry {
            Entry::Directory => fs::create_dir(path),
            Entry::Link(target) => std::os::unix::fs::symlink(OsStr::from_bytes(&target), path),
            Entry::File(bytes, executable) => fs::write(&path, bytes).and_then(|()| {
                fs::set_permissions(&path, PermissionsExt::from_mode(if executable { 0o700 } else { 0o600 }))
            }),
        }
        .unwrap();
    }
}

proptest! {
    #![proptest_config(create_proptest_config(12, 0))]

    #[test]
    fn any_tree_keeps_its_digest(entries in vec((vec(generate_name(), 1..11), generate_entry()), 0..16)) {
        let project = Project::new();
        write_tree(project.path("defs/tree"), entries);
        project.write_recipe("x = local('tree')\nm = merge('m', [x])\nu = unpack(local('tree.tar'))");
        project.run_shell("tar -C defs -cf defs/tree.tar tree; $TCSTORE realise t/x t/m t/u").assert_success();
        project.run_shell(
            "key=$($TCSTORE key generate k); $TCSTORE push t/u --to cache --key k.key
             $TCSTORE --store client realise t/u -o result-4 --from cache --trust $key --no-build",
        ).assert_success();
        let digest = project.run("hash defs/tree").assert_success().stdout;
        for copy in ["result", "result-2", "result-3", "result-4"] {
            project.run_shell(&format!("diff -r --no-dereference defs/tree {copy}/")).assert_success();
            prop_assert_eq!(&project.run(&format!("hash {copy}")).assert_success().stdout, &digest);
        }
        project.run_shell("$TCSTORE verify; rm result*; $TCSTORE gc").assert_success();
        prop_assert!(project.list_names("store/outputs").is_empty());
    }
}
