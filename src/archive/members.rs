//! Splits a tar stream into members as `tar --extract` does.
//!
//! The `tar` crate's reader differs from GNU tar in ways that change the result. It ignores pax sparse records,
//! splits pax records at newlines, gives the first of two records and GNU long names precedence, and fails on
//! volume labels. Its raw mode cannot apply a pax `size`.

use super::{
    header::{BLOCK_BYTES, Header, truncate_at_nul},
    pax::PaxRecords,
    sparse::{SparseMap, SparseReader},
};
use anyhow::{Context, Result, bail, ensure};
use std::io::{self, Read, Take};

/// The limit on one long name or extended header. On macOS the latter can contain a resource fork.
const MAX_EXTENSION_BYTES: u64 = 16 << 20;
const MULTI_VOLUME_ERROR: &str = "this is a continuation volume of a multi-volume archive";

pub enum MemberKind {
    File {
        executable: bool,
    },
    Directory,
    Symlink(Vec<u8>),
    HardLink(Vec<u8>),
    /// A device or FIFO.
    Special,
    VolumeLabel,
}

pub struct Member {
    pub path: Vec<u8>,
    pub kind: MemberKind,
    /// The size of a file's contents, including holes. It is 0 for other kinds.
    pub size: u64,
    sparse_map: Option<SparseMap>,
}

/// What the extension headers before a member specify for it.
#[derive(Default)]
struct Extensions {
    long_name: Option<Vec<u8>>,
    long_link_name: Option<Vec<u8>>,
    pax_records: Option<PaxRecords>,
}

pub struct MemberReader<R> {
    /// Limited to the unread data of the current member.
    stream: Take<R>,
    padding_bytes: u64,
}

impl<R: Read> MemberReader<R> {
    pub fn new(stream: R) -> Self {
        Self { stream: stream.take(0), padding_bytes: 0 }
    }

    /// Skips the rest of the current member and returns the next. Returns `None` at the first end-of-archive marker.
    pub fn read_member(&mut self) -> Result<Option<Member>> {
        let mut extensions = Extensions::default();
        while let Some(header) = self.read_header()? {
            match header.type_flag() {
                b'L' => extensions.long_name = Some(self.read_extension(&header)?),
                b'K' => extensions.long_link_name = Some(self.read_extension(&header)?),
                b'x' | b'X' => extensions.pax_records = Some(PaxRecords::parse(&self.read_extension(&header)?)?),
                b'g' => check_global_records(&PaxRecords::parse(&self.read_extension(&header)?)?)?,
                _ => return self.decode_member(&header, extensions).map(Some),
            }
        }
        let is_pending =
            extensions.long_name.is_some() || extensions.long_link_name.is_some() || extensions.pax_records.is_some();
        ensure!(!is_pending, "the archive is truncated after an extension header");
        Ok(None)
    }

    /// Returns the contents of `member`, which must be the current one. They end early if the archive is truncated.
    pub fn open_contents(&mut self, member: &mut Member) -> impl Read + use<'_, R> {
        match member.sparse_map.take() {
            Some(map) => either::Left(SparseReader::new(&mut self.stream, map)),
            None => either::Right(&mut self.stream),
        }
    }

    fn read_header(&mut self) -> Result<Option<Header>> {
        self.stream.set_limit(self.stream.limit().saturating_add(self.padding_bytes));
        io::copy(&mut self.stream, &mut io::sink())?;
        ensure!(self.stream.limit() == 0, "the archive is truncated inside a member");

        let mut header = Header([0; BLOCK_BYTES]);
        self.start_data(BLOCK_BYTES as u64);
        io::copy(&mut self.stream, &mut &mut header.0[..])?;
        // Like GNU tar, accept an archive that ends between two members without a marker.
        if header.is_end_marker() {
            return Ok(None);
        }
        ensure!(self.stream.limit() == 0, "the archive is truncated inside a header");
        ensure!(header.has_valid_checksum(), "tar header checksum mismatch");
        Ok(Some(header))
    }

    fn start_data(&mut self, size: u64) {
        self.stream.set_limit(size);
        self.padding_bytes = size.wrapping_neg() % BLOCK_BYTES as u64;
    }

    fn read_extension(&mut self, header: &Header) -> Result<Vec<u8>> {
        let size = header.parse_size()?;
        ensure!(size <= MAX_EXTENSION_BYTES, "extension header exceeds the limit of {} MiB", MAX_EXTENSION_BYTES >> 20);
        self.start_data(size);
        let mut data = Vec::new();
        self.stream.read_to_end(&mut data)?;
        ensure!(self.stream.limit() == 0, "the archive is truncated inside an extension header");
        Ok(data)
    }

    fn decode_member(&mut self, header: &Header, extensions: Extensions) -> Result<Member> {
        let records = extensions.pax_records.unwrap_or_default();
        let pax_path = records.get("GNU.sparse.name").or(records.get("path")).filter(|path| !path.is_empty());
        let path = match pax_path.or(extensions.long_name.as_deref()) {
            Some(path) => truncate_at_nul(path).to_vec(),
            None => header.parse_path(),
        };
        let link_name = records.get("linkpath").or(extensions.long_link_name.as_deref()).unwrap_or(header.link_name());
        let describe_member = || format!("in member {:?}", String::from_utf8_lossy(&path));
        let kind = decode_kind(header, &path, truncate_at_nul(link_name)).with_context(describe_member)?;
        let sparse_map = self.prepare_data(header, &kind, &records).with_context(describe_member)?;
        let size = match kind {
            MemberKind::File { .. } => sparse_map.as_ref().map_or(self.stream.limit(), SparseMap::file_size),
            _ => 0,
        };
        Ok(Member { path, kind, size, sparse_map })
    }

    /// Limits the stream to the member's data, and returns its sparse map if it has one.
    fn prepare_data(&mut self, header: &Header, kind: &MemberKind, records: &PaxRecords) -> Result<Option<SparseMap>> {
        let is_file = matches!(kind, MemberKind::File { .. });
        // GNU tar ignores the size of other types, and reads the next block as a header.
        if !is_file && !matches!(header.type_flag(), b'D' | b'V') {
            return Ok(None);
        }
        self.start_data(records.get_number("size")?.map_or_else(|| header.parse_size(), Ok)?);
        let sparse_map = if header.type_flag() == b'S' {
            // The extension blocks do not count towards the member's size.
            Some(SparseMap::read_gnu(header, self.stream.get_mut())?)
        } else {
            SparseMap::read_pax(records, &mut self.stream)?
        };
        if let Some(map) = &sparse_map {
            let expected = map.stored_size();
            let actual = self.stream.limit();
            ensure!(actual == expected, "sparse member has {actual} bytes of data, but its map lists {expected}");
        }
        Ok(sparse_map)
    }
}

fn decode_kind(header: &Header, path: &[u8], link_name: &[u8]) -> Result<MemberKind> {
    Ok(match header.type_flag() {
        // Archivers before POSIX had no directory type.
        0 | b'0' | b'7' if path.ends_with(b"/") => MemberKind::Directory,
        0 | b'0' | b'7' | b'S' => MemberKind::File { executable: header.parse_mode()? & 0o100 != 0 },
        b'1' => MemberKind::HardLink(link_name.to_vec()),
        b'2' => MemberKind::Symlink(link_name.to_vec()),
        b'3' | b'4' | b'6' => MemberKind::Special,
        // `D` is a directory of an incremental dump. Its data lists the entries.
        b'5' | b'D' => MemberKind::Directory,
        b'V' => MemberKind::VolumeLabel,
        b'M' => bail!(MULTI_VOLUME_ERROR),
        flag => bail!("unsupported tar entry type `{}`", flag.escape_ascii()),
    })
}

/// Rejects the global records that would change the extracted tree. Others, such as Git's commit ID, are ignored.
fn check_global_records(records: &PaxRecords) -> Result<()> {
    for (key, _) in records.iter() {
        ensure!(key != b"GNU.volume.filename", MULTI_VOLUME_ERROR);
        let affects_members = matches!(key, b"path" | b"linkpath" | b"size") || key.starts_with(b"GNU.sparse.");
        ensure!(!affects_members, "unsupported record `{}` in a global pax header", key.escape_ascii());
    }
    Ok(())
}
