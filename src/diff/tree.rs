//! Walks two directories and compares their files. This is the only file of the module that performs I/O.

use std::{
    collections::BTreeMap,
    fs::Metadata,
    io::{self, BufRead, BufReader},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::{FileTypeExt, MetadataExt},
    },
    path::{Path, PathBuf},
};

use anyhow::Result;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::{
    budget::ComparisonBudget,
    bytes, content,
    entry::{self, EntryKind},
    escape,
    report::{Cause, FileDifference, Finding, Report, Side},
};

/// A larger file is not loaded, only streamed to find its first difference.
const MAX_LOADED_BYTES: u64 = 256 << 20;

struct Node {
    path: PathBuf,
    kind: EntryKind,
    metadata: Metadata,
}

/// Compares two directories, or two files. `a` and `b` may be symlinks. Symlinks inside them are not followed.
pub fn compare_paths(a: &Path, b: &Path) -> Result<Report> {
    let (listing_a, listing_b) = rayon::join(|| list_nodes(a), || list_nodes(b));
    let mut nodes = BTreeMap::<PathBuf, [Option<Node>; 2]>::new();
    for (side, listing) in [listing_a?, listing_b?].into_iter().enumerate() {
        for (relative_path, node) in listing {
            nodes.entry(relative_path).or_default()[side] = Some(node);
        }
    }

    // An added or removed directory is one finding, not one per descendant.
    let is_directory = |node: &Option<Node>| node.as_ref().is_some_and(|node| node.kind == EntryKind::Directory);
    let has_common_parent = |path: &Path| path.parent().is_none_or(|parent| nodes[parent].iter().all(is_directory));
    let root_name = a.file_name().unwrap_or(a.as_os_str());

    let files = nodes
        .par_iter()
        .filter(|(relative_path, _)| has_common_parent(relative_path))
        .map(|(relative_path, pair)| {
            let name = relative_path.as_os_str();
            let name = if name.is_empty() { root_name } else { name };
            Ok(FileDifference::new(name.as_bytes(), compare_nodes(pair)?))
        })
        .filter(|file| !matches!(file, Ok(file) if file.findings.is_empty()))
        .collect::<Result<_>>()?;
    Ok(Report::new(files))
}

fn list_nodes(root: &Path) -> Result<Vec<(PathBuf, Node)>> {
    let root = fs_err::canonicalize(root)?;
    let mut nodes = Vec::new();
    for entry in WalkDir::new(&root) {
        let path = entry?.into_path();
        let metadata = fs_err::symlink_metadata(&path)?;
        let kind = read_kind(&path, &metadata)?;
        nodes.push((path.strip_prefix(&root)?.to_owned(), Node { path, kind, metadata }));
    }
    Ok(nodes)
}

fn read_kind(path: &Path, metadata: &Metadata) -> io::Result<EntryKind> {
    Ok(match metadata.file_type() {
        file_type if file_type.is_file() => EntryKind::from_file_mode(metadata.mode()),
        file_type if file_type.is_dir() => EntryKind::Directory,
        file_type if file_type.is_symlink() => EntryKind::Symlink(fs_err::read_link(path)?.into_os_string().into_vec()),
        file_type if file_type.is_fifo() => EntryKind::Special("named pipe"),
        file_type if file_type.is_socket() => EntryKind::Special("socket"),
        _ => EntryKind::Special("device"),
    })
}

fn compare_nodes(pair: &[Option<Node>; 2]) -> io::Result<Vec<Finding>> {
    let [Some(a), Some(b)] = pair else {
        let sides = pair.iter().zip(Side::BOTH);
        return Ok(sides.filter_map(|(node, side)| Some(node.as_ref()?.kind.report_unmatched(side))).collect());
    };
    let mut findings = Vec::from_iter(entry::compare_kinds([&a.kind, &b.kind]));
    if a.kind.is_file() && b.kind.is_file() {
        findings.extend(compare_files(a, b)?);
    }
    Ok(findings)
}

fn compare_files(a: &Node, b: &Node) -> io::Result<Vec<Finding>> {
    let get_file_id = |node: &Node| (node.metadata.dev(), node.metadata.ino());
    if get_file_id(a) == get_file_id(b) {
        return Ok(Vec::new());
    }
    let Some((offset, excerpts)) = find_first_difference(&a.path, &b.path)? else {
        return Ok(Vec::new());
    };
    let sizes = [a, b].map(|node| node.metadata.len());
    if sizes.iter().any(|&size| size > MAX_LOADED_BYTES) {
        let detail = format!("too large to parse; {}", bytes::format_offset(sizes, offset));
        return Ok(vec![Finding::new(Cause::Unexplained, detail).with_values(excerpts)]);
    }
    let contents_a = fs_err::read(&a.path)?;
    let contents_b = fs_err::read(&b.path)?;
    Ok(content::compare_contents([&contents_a, &contents_b], &mut ComparisonBudget::default()))
}

/// Returns the first offset at which the files `a` and `b` differ, and a hex excerpt of each from that offset.
fn find_first_difference(a: &Path, b: &Path) -> io::Result<Option<(u64, [String; 2])>> {
    let open_buffered = |path| fs_err::File::open(path).map(|file| BufReader::with_capacity(1 << 16, file));
    let mut reader_a = open_buffered(a)?;
    let mut reader_b = open_buffered(b)?;
    let mut offset = 0;
    loop {
        let chunks = [reader_a.fill_buf()?, reader_b.fill_buf()?];
        if chunks.iter().all(|chunk| chunk.is_empty()) {
            return Ok(None);
        }
        let common_length = bytes::count_common_prefix(chunks);
        if common_length == 0 {
            return Ok(Some((offset, chunks.map(escape::format_hex))));
        }
        reader_a.consume(common_length);
        reader_b.consume(common_length);
        offset += common_length as u64;
    }
}
