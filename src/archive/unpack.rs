//! Implements the `unpack` builtin: selects the archive, filters its members and drops the top directory.
//! A change that can alter the resulting tree needs a new `UNPACK_VERSION`.

use super::{
    compression::{decompress, peek_prefix},
    members::{Member, MemberKind, MemberReader},
    reader::read_tar,
};
use crate::{
    model::{TreePath, Unpack, globs::compile_globs},
    store::{StagedTree, StagingDirectory},
};
use anyhow::{Context, Result, bail, ensure};
use std::{
    ffi::OsStr,
    io::{self, Read},
    os::unix::ffi::OsStrExt,
    path::Path,
};

const AR_MAGIC: &[u8] = b"!<arch>\n";

/// Unpacks one of `options.archives`. The format is detected from the contents, not from the file name.
pub fn unpack(archive: &mut dyn Read, options: &Unpack, staging: &StagingDirectory) -> Result<StagedTree> {
    let Some(member_name) = &options.member else { return unpack_tar_or_deb(archive, options, staging) };
    read_compressed(archive, |stream| {
        let mut reader = MemberReader::new(stream);
        while let Some(mut member) = reader.read_member()? {
            let is_file = matches!(member.kind, MemberKind::File { .. });
            if is_file && Path::new(OsStr::from_bytes(&member.path)).ends_with(member_name) {
                return unpack_tar_or_deb(&mut reader.open_contents(&mut member), options, staging)
                    .with_context(|| format!("in {member_name}"));
            }
        }
        bail!("the archive has no member {member_name}")
    })
}

/// Calls `visit_member` with the index, header and contents of each member of a tar archive, which may be compressed.
pub fn visit_members(
    archive: &mut dyn Read,
    mut visit_member: impl FnMut(usize, &Member, &mut dyn Read) -> Result<()>,
) -> Result<()> {
    read_compressed(archive, |stream| {
        let mut reader = MemberReader::new(stream);
        let mut index = 0;
        while let Some(mut member) = reader.read_member()? {
            let mut contents = reader.open_contents(&mut member);
            visit_member(index, &member, &mut contents)?;
            index += 1;
        }
        Ok(())
    })
}

/// Calls `read_stream` on the decompressed `archive`, then reads the remainder so that the checksum is verified.
fn read_compressed<T>(archive: &mut dyn Read, read_stream: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
    let mut stream = decompress(archive)?;
    let result = read_stream(&mut stream)?;
    io::copy(&mut stream, &mut io::sink()).context("the compressed stream is corrupt or truncated")?;
    Ok(result)
}

fn unpack_tar_or_deb(archive: &mut dyn Read, options: &Unpack, staging: &StagingDirectory) -> Result<StagedTree> {
    let (magic, mut archive) = peek_prefix(archive, AR_MAGIC.len())?;
    if magic != AR_MAGIC {
        return unpack_tar(&mut archive, options, options.drop.is_none(), staging);
    }
    let mut package = ar::Archive::new(archive);
    loop {
        let mut member =
            package.next_entry().context("it is an ar archive without data.tar, so not a Debian package")??;
        if member.header().identifier().starts_with(b"data.tar") {
            return unpack_tar(&mut member, options, false, staging);
        }
    }
}

fn unpack_tar(
    archive: &mut dyn Read,
    options: &Unpack,
    detect_top_directory: bool,
    staging: &StagingDirectory,
) -> Result<StagedTree> {
    let only = compile_globs(&options.only)?;
    let exclude = compile_globs(&options.exclude)?;
    let matches_filters = |path: &TreePath| (only.is_empty() || only.is_match(path)) && !exclude.is_match(path);
    // Whether there is a single top directory is known only at the end. Staging the members that match either way
    // would needlessly write most of a kernel's source, so the filters assume that there is one.
    let select_member = |path: &TreePath, _size| {
        let (top, subpath) = path.split_first_component();
        let is_top_dropped = detect_top_directory || options.drop == Some(top);
        Ok(matches_filters(if is_top_dropped { &subpath } else { path }))
    };
    let contents = read_compressed(archive, |stream| read_tar(stream, staging, select_member))?;

    if detect_top_directory {
        if let Some(directory) = contents.find_single_top_directory() {
            return contents.into_staged_tree(|path| {
                let (top, subpath) = path.split_first_component();
                (top == directory).then_some(subpath)
            });
        }
        ensure!(
            only.is_empty() && exclude.is_empty(),
            "the archive has no single top directory, so `only` and `exclude` are ambiguous; \
             add `drop = \"\"` to match from its root"
        );
    }
    contents.into_staged_tree(|path| {
        let (top, subpath) = path.split_first_component();
        Some(if options.drop == Some(top) { subpath } else { path })
    })
}
