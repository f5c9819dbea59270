//! Reads an ELF file's interpreter and dynamic segment as a loader does: through the program headers, because the
//! section headers may have been stripped.

use crate::model::limits::{MAX_ELF_PATH_BYTES, MAX_ELF_SEGMENT_BYTES};
use object::{
    ReadRef,
    elf::{self, DynamicTag},
    read::elf::{Dyn, FileHeader, ProgramHeader},
};
use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::PathBuf,
};

#[derive(Debug, thiserror::Error)]
pub enum ElfError {
    #[error("not an ELF file")]
    NotElf,
    #[error("corrupt ELF {0}")]
    Corrupt(&'static str),
    #[error("its {subject} exceed the limit of {} MiB", limit_bytes >> 20)]
    LimitExceeded { subject: &'static str, limit_bytes: usize },
}

/// The entries of a dynamic segment that decide which libraries are loaded.
#[derive(Default)]
pub struct DynamicInfo {
    pub soname: Option<OsString>,
    pub needed: Vec<OsString>,
    pub rpath: Option<OsString>,
    pub runpath: Option<OsString>,
    /// The value of `DT_FLAGS_1`.
    pub flags: u64,
}

pub struct DynamicSegment<'data, Elf: FileHeader, Data> {
    endian: Elf::Endian,
    data: Data,
    segments: &'data [Elf::ProgramHeader],
    entries: Vec<(DynamicTag, u64)>,
    string_table: &'data [u8],
}

impl<'data, Elf: FileHeader, Data: ReadRef<'data>> DynamicSegment<'data, Elf, Data> {
    /// Returns `None` if `segments` has no dynamic segment, or an empty one.
    pub fn read(
        segments: &'data [Elf::ProgramHeader],
        endian: Elf::Endian,
        data: Data,
    ) -> Result<Option<Self>, ElfError> {
        let Some(segment) = segments.iter().find(|segment| segment.p_type(endian) == elf::PT_DYNAMIC) else {
            return Ok(None);
        };
        let bytes = read_segment(segment, endian, data)?;
        let raw_entries: &[Elf::Dyn] = bytes.read_slice_at(0, bytes.len() / size_of::<Elf::Dyn>()).unwrap_or_default();
        let entries: Vec<_> = raw_entries
            .iter()
            .map(|entry| (entry.tag(endian), entry.val(endian)))
            .take_while(|(tag, _)| *tag != elf::DT_NULL)
            .collect();
        if entries.is_empty() {
            return Ok(None);
        }
        let mut dynamic = Self { endian, data, segments, entries, string_table: &[] };
        dynamic.string_table = dynamic.read_string_table()?;
        Ok(Some(dynamic))
    }

    /// Returns the value of the last entry with `tag`.
    pub fn find_value(&self, tag: DynamicTag) -> Option<u64> {
        self.entries.iter().rfind(|(entry_tag, _)| *entry_tag == tag).map(|&(_, value)| value)
    }

    /// Returns the bytes from the address in `tag` to the end of its segment, or `None` if `tag` is absent.
    pub fn read_table(&self, tag: DynamicTag) -> Result<Option<&'data [u8]>, ElfError> {
        let Some((segment, offset)) = self.locate_table(tag)? else { return Ok(None) };
        let bytes = read_segment(segment, self.endian, self.data)?;
        bytes.get(offset as usize..).map(Some).ok_or(ElfError::Corrupt("segment"))
    }

    pub fn read_string(&self, offset: u64) -> Result<&'data [u8], ElfError> {
        let bytes = self.string_table.get(offset as usize..).unwrap_or_default();
        parse_c_string(bytes, bytes.len()).ok_or(ElfError::Corrupt("string table"))
    }

    pub fn read_info(&self) -> Result<DynamicInfo, ElfError> {
        let mut remaining_bytes = MAX_ELF_PATH_BYTES;
        let mut read_path = |offset| {
            let path = self.read_string(offset)?;
            let error = ElfError::LimitExceeded { subject: "library names and paths", limit_bytes: MAX_ELF_PATH_BYTES };
            remaining_bytes = remaining_bytes.checked_sub(path.len() + 1).ok_or(error)?;
            Ok::<_, ElfError>(OsStr::from_bytes(path).to_owned())
        };
        let mut info = DynamicInfo::default();
        for &(tag, value) in &self.entries {
            match tag {
                elf::DT_NEEDED => info.needed.push(read_path(value)?),
                elf::DT_SONAME => info.soname = Some(read_path(value)?),
                elf::DT_RPATH => info.rpath = Some(read_path(value)?),
                elf::DT_RUNPATH => info.runpath = Some(read_path(value)?),
                elf::DT_FLAGS_1 => info.flags = value,
                _ => {}
            }
        }
        Ok(info)
    }

    /// Reads only `DT_STRSZ` bytes, because the same segment may contain all of the program's code.
    fn read_string_table(&self) -> Result<&'data [u8], ElfError> {
        let Some((segment, offset)) = self.locate_table(elf::DT_STRTAB)? else { return Ok(&[]) };
        let (segment_offset, segment_size) = segment.file_range(self.endian);
        let declared_size = self.find_value(elf::DT_STRSZ).unwrap_or(u64::MAX);
        let size = declared_size.min(segment_size - offset).min(MAX_ELF_SEGMENT_BYTES);
        self.data.read_bytes_at(segment_offset.saturating_add(offset), size).or(Err(ElfError::Corrupt("string table")))
    }

    /// Returns the loadable segment that contains the address in `tag`, and the offset within that segment.
    fn locate_table(&self, tag: DynamicTag) -> Result<Option<(&'data Elf::ProgramHeader, u64)>, ElfError> {
        let Some(address) = self.find_value(tag) else { return Ok(None) };
        for segment in self.segments.iter().filter(|segment| segment.p_type(self.endian) == elf::PT_LOAD) {
            if let Some(offset) = address.checked_sub(segment.p_vaddr(self.endian).into())
                && offset < segment.file_range(self.endian).1
            {
                return Ok(Some((segment, offset)));
            }
        }
        Err(ElfError::Corrupt("dynamic segment"))
    }
}

pub fn read_interpreter<'data, Segment: ProgramHeader>(
    segments: &[Segment],
    endian: Segment::Endian,
    data: impl ReadRef<'data>,
) -> Result<Option<PathBuf>, ElfError> {
    let Some(segment) = segments.iter().find(|segment| segment.p_type(endian) == elf::PT_INTERP) else {
        return Ok(None);
    };
    let bytes = read_segment(segment, endian, data)?;
    let path = parse_c_string(bytes, libc::PATH_MAX as usize).ok_or(ElfError::Corrupt("interpreter path"))?;
    Ok(Some(OsStr::from_bytes(path).into()))
}

fn read_segment<'data, Segment: ProgramHeader>(
    segment: &Segment,
    endian: Segment::Endian,
    data: impl ReadRef<'data>,
) -> Result<&'data [u8], ElfError> {
    let (offset, size) = segment.file_range(endian);
    data.read_bytes_at(offset, size.min(MAX_ELF_SEGMENT_BYTES)).or(Err(ElfError::Corrupt("segment")))
}

/// Returns the bytes before the first NUL, or `None` if there is no NUL or they exceed `max_length`.
pub fn parse_c_string(bytes: &[u8], max_length: usize) -> Option<&[u8]> {
    memchr::memchr(0, &bytes[..bytes.len().min(max_length + 1)]).map(|end| &bytes[..end])
}
