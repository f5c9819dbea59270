//! Summarizes a file for stripping and audits, reading only its headers.

use super::{
    architecture::Machine,
    dynamic::{DynamicInfo, DynamicSegment, read_interpreter},
};
use anyhow::Result;
use object::{
    Endianness, FileKind, ReadCache, ReadRef, elf, pe,
    read::{
        archive::ArchiveFile,
        coff::CoffHeader,
        elf::{FileHeader, SectionHeader},
    },
};
use std::{
    io::Read,
    path::{Path, PathBuf},
};

/// The kernel reads no more of a `#!` line than this.
const MAX_SHEBANG_BYTES: usize = 256;

pub enum FileSummary {
    Object(ObjectSummary),
    /// The members of an `ar` archive that are object files.
    Archive(Vec<ObjectSummary>),
    /// The text after `#!` on the first line.
    Script(String),
}

pub struct ObjectSummary {
    pub machine: Machine,
    /// True for a program or shared library, false for a relocatable object.
    pub is_linked: bool,
    pub has_debug_info: bool,
    pub has_symbols: bool,
    pub has_lto_code: bool,
    /// `interpreter` and `dynamic` are read from ELF only: PE files contain no paths, and Windows supplies most DLLs.
    pub interpreter: Option<PathBuf>,
    pub dynamic: DynamicInfo,
}

impl ObjectSummary {
    fn new(machine: Machine, is_linked: bool) -> Self {
        Self {
            machine,
            is_linked,
            has_debug_info: false,
            has_symbols: false,
            has_lto_code: false,
            interpreter: None,
            dynamic: DynamicInfo::default(),
        }
    }

    fn record_section(&mut self, name: &[u8]) {
        self.has_debug_info |= name.starts_with(b".debug") || name.starts_with(b".zdebug") || name == b".stab";
        self.has_lto_code |= name.starts_with(b".gnu.lto_");
    }
}

impl FileSummary {
    /// Returns `None` for any other kind of file, and for a malformed object file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let mut file = fs_err::File::open(path)?;
        let mut prefix = Vec::with_capacity(MAX_SHEBANG_BYTES);
        (&mut file).take(MAX_SHEBANG_BYTES as u64).read_to_end(&mut prefix)?;
        let data = ReadCache::new(file.into_file());
        Ok(if let Some(text) = prefix.strip_prefix(b"#!") {
            String::from_utf8_lossy(text).lines().next().map(|line| Self::Script(line.to_owned()))
        } else if prefix.starts_with(&object::archive::MAGIC) {
            read_archive_members(&data).ok().map(Self::Archive)
        } else if prefix.starts_with(b"MZ") || FileKind::parse(&*prefix).is_ok() {
            read_object(&data).map(Self::Object)
        } else {
            None
        })
    }
}

fn read_archive_members(archive: &ReadCache<std::fs::File>) -> object::Result<Vec<ObjectSummary>> {
    let mut objects = Vec::new();
    let mut has_short_imports = false;
    for member in ArchiveFile::parse(archive)?.members() {
        let (offset, size) = member?.file_range();
        let data = archive.range(offset, size);
        has_short_imports |= FileKind::parse(data) == Ok(FileKind::CoffImport);
        objects.extend(read_object(data));
    }
    // In an archive of ELF objects, a member that parses as COFF is plain data. GNU strip also corrupts the short
    // import entries that other vendors' tools write.
    let is_elf = |object: &ObjectSummary| matches!(object.machine, Machine::Elf(_));
    if has_short_imports || objects.iter().any(is_elf) {
        objects.retain(is_elf);
    }
    Ok(objects)
}

fn read_object<'data>(data: impl ReadRef<'data>) -> Option<ObjectSummary> {
    match FileKind::parse(data).ok()? {
        FileKind::Elf32 => read_elf::<elf::FileHeader32<Endianness>>(data).ok(),
        FileKind::Elf64 => read_elf::<elf::FileHeader64<Endianness>>(data).ok(),
        FileKind::Coff => read_coff::<pe::ImageFileHeader>(data, 0, false).ok(),
        FileKind::CoffBig => read_coff::<pe::AnonObjectHeaderBigobj>(data, 0, false).ok(),
        FileKind::Pe32 | FileKind::Pe64 => {
            let signature_offset = u64::from(pe::ImageDosHeader::parse(data).ok()?.nt_headers_offset());
            read_coff::<pe::ImageFileHeader>(data, signature_offset + b"PE\0\0".len() as u64, true).ok()
        }
        _ => None,
    }
}

fn read_coff<'data, Header: CoffHeader>(
    data: impl ReadRef<'data>,
    mut offset: u64,
    is_linked: bool,
) -> object::Result<ObjectSummary> {
    let header = Header::parse(data, &mut offset)?;
    let symbols = header.symbols(data)?;
    let mut summary = ObjectSummary::new(Machine::Coff(header.machine()), is_linked);
    summary.has_symbols = !symbols.is_empty();
    for section in header.sections(data, offset)?.iter() {
        summary.record_section(section.name(symbols.strings())?);
    }
    Ok(summary)
}

fn read_elf<'data, Header: FileHeader>(data: impl ReadRef<'data>) -> Result<ObjectSummary> {
    let header = Header::parse(data)?;
    let endian = header.endian()?;
    let is_linked = matches!(header.e_type(endian), elf::ET_EXEC | elf::ET_DYN);
    let mut summary = ObjectSummary::new(Machine::Elf(header.e_machine(endian)), is_linked);
    let sections = header.sections(endian, data)?;
    let mut is_split_debug_file = false;
    for section in sections.iter() {
        let name = sections.section_name(endian, section)?;
        summary.record_section(name);
        summary.has_symbols |= section.sh_type(endian) == elf::SHT_SYMTAB;
        is_split_debug_file |= name == b".dynamic" && section.sh_type(endian) == elf::SHT_NOBITS;
    }
    let segments = header.program_headers(endian, data)?;
    // A split debug file keeps the program headers, but not the contents of their segments.
    if !is_split_debug_file {
        summary.interpreter = read_interpreter(segments, endian, data).unwrap_or_default();
        if let Some(dynamic) = DynamicSegment::<Header, _>::read(segments, endian, data)? {
            summary.dynamic = dynamic.read_info()?;
        }
    }
    Ok(summary)
}
