//! Fuzzes the tar reader and `unpack`. The payload is a tar archive, and the selector chooses how it is unpacked.

use super::support::{encode_input, run_script, split_input, with_store};
use crate::{
    archive::{decompress, read_tar, unpack, write_tar},
    model::{Node, Tree, Unpack},
    store::{StagedTree, StagingDirectory},
};
use anyhow::{Context, Result};
use std::{cell::Cell, fs, path::Component};

/// A small sparse or compressed archive can expand to terabytes.
const MAX_UNPACKED_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
enum Mode {
    Plain,
    Filtered,
    DebianPackage,
    Nested,
}

const MODES: [Mode; 4] = [Mode::Plain, Mode::Filtered, Mode::DebianPackage, Mode::Nested];

pub fn check_input(input: &[u8]) -> bool {
    let (mode_index, payload) = split_input(input, MODES.len());
    let archive = repair_checksums(payload);
    with_store(|store| {
        let staging = StagingDirectory::new(store).unwrap();
        let result = check_size(&archive, &staging).and_then(|()| unpack_as(MODES[mode_index], &archive, &staging));
        let Ok(staged) = result else { return false };
        assert_contained(staged.tree());

        let rewritten = write_tar(&staged, Vec::new()).unwrap();
        let contents = read_tar(&mut &rewritten[..], &staging, |_, _| Ok(true)).unwrap();
        assert_eq!(contents.into_staged_tree(Some).unwrap().tree(), staged.tree());
        true
    })
}

/// Without this, the reader would reject nearly every mutated header for its checksum.
fn repair_checksums(archive: &[u8]) -> Vec<u8> {
    let mut archive = archive.to_vec();
    for block in archive.as_chunks_mut::<512>().0.iter_mut().filter(|block| block[257..].starts_with(b"ustar")) {
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        block.copy_from_slice(header.as_bytes());
    }
    archive
}

/// Fails if `archive` is malformed or its files exceed [`MAX_UNPACKED_BYTES`].
fn check_size(mut archive: &[u8], staging: &StagingDirectory) -> Result<()> {
    let remaining_bytes = Cell::new(MAX_UNPACKED_BYTES);
    read_tar(&mut decompress(&mut archive)?, staging, |_, size| {
        remaining_bytes.set(remaining_bytes.get().checked_sub(size).context("the archive is too large")?);
        Ok(true)
    })?;
    Ok(())
}

fn unpack_as(mode: Mode, archive: &[u8], staging: &StagingDirectory) -> Result<StagedTree> {
    let mut options = Unpack::default();
    let mut container = Vec::new();
    match mode {
        Mode::Plain => container.extend(archive),
        Mode::Filtered => {
            options.exclude.push("*/file".into());
            container.extend(archive);
        }
        Mode::DebianPackage => {
            let header = ar::Header::new(b"data.tar".into(), archive.len() as u64);
            ar::Builder::new(&mut container).append(&header, archive)?;
        }
        Mode::Nested => {
            options.member = Some("inner.tar".into());
            let mut header = tar::Header::new_gnu();
            header.set_size(archive.len() as u64);
            tar::Builder::new(&mut container).append_data(&mut header, "inner.tar", archive)?;
        }
    }
    unpack(&mut &container[..], &options, staging)
}

/// Panics if writing `tree` could leave its root, through `..`, an absolute path or a symlink.
pub(super) fn assert_contained(tree: &Tree) {
    for (path, _) in tree.iter() {
        assert!(path.as_path().components().all(|component| matches!(component, Component::Normal(_))), "{path}");
        assert_eq!(tree.get(&path.parent()), Some(&Node::Directory), "{path}");
    }
}

pub fn create_seeds() -> Vec<Vec<u8>> {
    let directory = run_script(
        r#"
        mkdir -p top/directory seeds
        echo text > top/directory/file
        echo text > top/program; chmod +x top/program
        ln top/program top/hard-link
        ln -s directory/file top/symlink
        long_name=$(printf '%0120d' 0); ln -s "$long_name" "top/directory/x$long_name"
        truncate -s 20000 top/sparse; echo end >> top/sparse
        tar -b1 --format=gnu --exclude=sparse -cf seeds/gnu top
        tar -b1 --format=pax -cf seeds/pax top/directory
        tar -b1 --format=ustar -czf seeds/gzip top/program
        tar -b1 --format=gnu -Scf seeds/sparse top/sparse
        for version in 0.0 0.1 1.0; do
            tar -b1 --format=pax --sparse-version=$version -Scf seeds/sparse-$version top/sparse
        done"#,
    );
    let names = ["pax", "gnu", "gzip", "sparse", "sparse-0.0", "sparse-0.1", "sparse-1.0"];
    let read_seed = |name| fs::read(directory.path().join("seeds").join(name)).unwrap();
    names.into_iter().enumerate().map(|(index, name)| encode_input(index % MODES.len(), read_seed(name))).collect()
}
