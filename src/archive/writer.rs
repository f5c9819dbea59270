//! Writes a tree as a tar stream. Every file is checked against its hash, and for secret keys.

use crate::{
    filesystem::HashingReader,
    model::{
        Blob, EPOCH, Hash, Node, Tree, TreePath,
        secret::{SecretKeyError, SecretKeyGuard, describe_stored_secret_key},
    },
    store::{StagedTree, files},
};
use anyhow::{Result, bail};
use std::{
    collections::HashMap,
    io::{self, BufReader, BufWriter, Read, Write},
    path::Path,
};
use tar::{Builder, EntryType, Header};

/// The largest window that `zstd` and `tar` accept without a flag. A decoder allocates that much memory.
pub const MAX_WINDOW_LOG: u32 = 27;
const MAX_ZSTD_THREADS: usize = 8;
const BUFFER_BYTES: usize = 256 << 10;
const TAR_BLOCK_BYTES: u64 = 512;

/// Writes `tree` as a zstd-compressed tar stream.
pub fn write_zstd(tree: &StagedTree, level: i32, writer: impl Write) -> Result<()> {
    let mut encoder = zstd::Encoder::new(writer, level)?;
    encoder.include_checksum(true)?;
    // zstd sizes its window and tables for the pledged size, which saves gigabytes at high levels.
    encoder.set_pledged_src_size(Some(compute_tar_size(tree.tree())?))?;
    encoder.window_log(if level > 9 { MAX_WINDOW_LOG } else { MAX_WINDOW_LOG - 1 })?;
    encoder.long_distance_matching(true)?;
    // The output is identical for every worker count of at least one.
    encoder.multithread(std::thread::available_parallelism()?.get().min(MAX_ZSTD_THREADS) as u32)?;
    write_tar(tree, encoder)?.finish()?;
    Ok(())
}

/// Writes `tree` as an uncompressed tar stream, and returns `writer`.
pub fn write_tar<W: Write>(tree: &StagedTree, writer: W) -> Result<W> {
    let mut stream = BufWriter::with_capacity(BUFFER_BYTES, writer);
    write_entries(tree.tree(), &mut stream, |tar, path, blob| {
        append_file(tar, tree.get_source_path(blob)?, path, blob)
    })?;
    Ok(stream.into_inner().map_err(io::IntoInnerError::into_error)?)
}

/// Measures the headers by writing them, and adds the padded size of each distinct file.
fn compute_tar_size(tree: &Tree) -> Result<u64> {
    let mut headers = Vec::new();
    let mut content_bytes = 0;
    write_entries(tree, &mut headers, |tar, path, blob| {
        content_bytes += blob.size.next_multiple_of(TAR_BLOCK_BYTES);
        Ok(append_entry(tar, build_header(EntryType::Regular, false, 0), path, io::empty())?)
    })?;
    Ok(headers.len() as u64 + content_bytes)
}

/// Calls `write_file` for the first path of each distinct file. Its other paths become hard links.
fn write_entries<W: Write>(
    tree: &Tree,
    writer: W,
    mut write_file: impl FnMut(&mut Builder<W>, &TreePath, &Blob) -> Result<()>,
) -> Result<()> {
    let mut tar = Builder::new(writer);
    let mut first_paths: HashMap<&Blob, &TreePath> = HashMap::new();
    for (path, node) in tree.iter() {
        match node {
            Node::Directory => append_entry(&mut tar, build_header(EntryType::Directory, true, 0), path, io::empty())?,
            Node::Link(target) => append_link(&mut tar, build_header(EntryType::Symlink, true, 0), path, target)?,
            Node::File(blob) => {
                let first_path = *first_paths.entry(blob).or_insert(path);
                if first_path == path {
                    write_file(&mut tar, path, blob)?;
                } else {
                    let header = build_header(EntryType::Link, blob.executable, 0);
                    append_link(&mut tar, header, path, first_path.as_path())?;
                }
            }
        }
    }
    Ok(tar.finish()?)
}

/// Builds a header with root as the owner and the store's fixed timestamp.
pub fn build_header(entry_type: EntryType, executable: bool, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(entry_type);
    header.set_mode(if executable { 0o755 } else { 0o644 });
    header.set_size(size);
    header.set_mtime(EPOCH);
    header.set_uid(0);
    header.set_gid(0);
    header
}

/// Copies `name` verbatim into a header's `field`, and appends an entry of `long_name_type` if it does not fit.
/// The `tar` crate's setters would normalise a link target, which changes the tree digest, and they reject some long
/// paths that are not UTF-8.
fn set_name(tar: &mut Builder<impl Write>, field: &mut [u8], name: &[u8], long_name_type: EntryType) -> io::Result<()> {
    let length = name.len().min(field.len());
    field[..length].copy_from_slice(&name[..length]);
    if length < name.len() {
        let mut header = build_header(long_name_type, false, name.len() as u64 + 1);
        tar.append_data(&mut header, "@", name.chain(&b"\0"[..]))?;
    }
    Ok(())
}

fn append_entry(tar: &mut Builder<impl Write>, mut header: Header, path: &TreePath, data: impl Read) -> io::Result<()> {
    set_name(tar, &mut header.as_old_mut().name, path.as_bytes(), EntryType::GNULongName)?;
    header.set_cksum();
    tar.append(&header, data)
}

fn append_link(tar: &mut Builder<impl Write>, mut header: Header, path: &TreePath, target: &Path) -> io::Result<()> {
    set_name(tar, &mut header.as_old_mut().linkname, target.as_os_str().as_encoded_bytes(), EntryType::GNULongLink)?;
    append_entry(tar, header, path, io::empty())
}

fn append_file(tar: &mut Builder<impl Write>, source: &Path, path: &TreePath, blob: &Blob) -> Result<()> {
    let mut reader = HashingReader::with_blake3(SecretKeyGuard::new(fs_err::File::open(source)?.take(blob.size)));
    let buffered = BufReader::with_capacity(BUFFER_BYTES.min(blob.size as usize + 1), &mut reader);
    match append_entry(tar, build_header(EntryType::Regular, blob.executable, blob.size), path, buffered) {
        Err(error) if SecretKeyError::is_cause_of(&error) => bail!(describe_stored_secret_key(source)),
        result => result?,
    }
    if Hash(reader.finish_hash()) != blob.hash {
        bail!(files::describe_corrupt_file(source));
    }
    Ok(())
}
