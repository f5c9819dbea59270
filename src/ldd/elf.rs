//! Reads what a dynamic loader uses from an ELF file: its dependencies, symbols and symbol versions.

use super::{abi::Abi, report::Rule};
use crate::{
    model::limits::MAX_ELF_NAME_BYTES,
    object_file::{DynamicInfo, DynamicSegment, ElfError, read_interpreter},
};
use object::{
    Endianness, FileKind, Pod, ReadCache, ReadRef, U32,
    elf::{self, DynamicTag},
    read::elf::{FileHeader, GnuHashTable, Rela, Sym},
};
use std::{
    cell::Cell,
    collections::{BTreeSet, HashMap},
    ffi::OsStr,
    fs::File,
    path::PathBuf,
};

#[derive(Default)]
pub struct ElfFile {
    pub abi: Abi,
    pub file_type: elf::FileType,
    pub os_abi: elf::OsAbi,
    pub interpreter: Option<PathBuf>,
    pub has_dynamic_segment: bool,
    pub dynamic: DynamicInfo,
    pub version_requirements: Vec<VersionRequirement>,
    /// The names of the versions that the file defines, by version index. Index 1 is the file's own name.
    pub version_definitions: HashMap<u16, String>,
    pub symbols: Vec<Symbol>,
}

pub struct Symbol {
    pub name: String,
    pub is_defined: bool,
    /// The loader looks the symbol up, and fails if no file defines it.
    pub is_required: bool,
    pub version_index: u16,
    /// A non-default version, which binds only references that specify it.
    pub is_hidden: bool,
}

pub struct VersionRequirement {
    pub library: String,
    pub name: String,
    pub index: u16,
    pub is_weak: bool,
}

impl ElfFile {
    pub fn read(file: &File) -> Result<Self, ElfError> {
        let data = ReadCache::new(file);
        match FileKind::parse(&data) {
            Ok(FileKind::Elf32) => read_elf::<elf::FileHeader32<Endianness>>(&data),
            Ok(FileKind::Elf64) => read_elf::<elf::FileHeader64<Endianness>>(&data),
            _ => Err(ElfError::NotElf),
        }
    }

    pub fn is_linked(&self) -> bool {
        matches!(self.file_type, elf::ET_EXEC | elf::ET_DYN)
    }

    /// Returns the RUNPATH, or else the RPATH. Both loaders ignore the RPATH of a file that has a RUNPATH.
    pub fn get_search_path(&self) -> Option<(Rule, &OsStr)> {
        let runpath = self.dynamic.runpath.as_deref().map(|list| (Rule::Runpath, list));
        runpath.or(self.dynamic.rpath.as_deref().map(|list| (Rule::Rpath, list)))
    }
}

fn read_elf<'a, Elf: FileHeader<Endian = Endianness>>(data: &'a ReadCache<&'a File>) -> Result<ElfFile, ElfError> {
    let header = Elf::parse(data).or(Err(ElfError::Corrupt("header")))?;
    let endian = header.endian().or(Err(ElfError::Corrupt("header")))?;
    let segments = header.program_headers(endian, data).or(Err(ElfError::Corrupt("program header table")))?;
    let file = ElfFile {
        abi: Abi::from_header(header, endian),
        file_type: header.e_type(endian),
        os_abi: header.e_ident().os_abi,
        interpreter: read_interpreter(segments, endian, data)?,
        ..ElfFile::default()
    };
    let Some(dynamic) = DynamicSegment::<Elf, _>::read(segments, endian, data)? else { return Ok(file) };
    let reader = SymbolReader { header, endian, dynamic, remaining_name_bytes: Cell::new(MAX_ELF_NAME_BYTES) };
    Ok(ElfFile {
        has_dynamic_segment: true,
        dynamic: reader.dynamic.read_info()?,
        version_requirements: reader.read_version_requirements()?,
        version_definitions: reader.read_version_definitions()?,
        symbols: reader.read_symbols()?,
        ..file
    })
}

fn read_version_record<Record: Pod>(table: &[u8], offset: u64) -> Result<&Record, ElfError> {
    table.read_at(offset).or(Err(ElfError::Corrupt("version table")))
}

/// Visits a linked list in `table`, starting at `offset`. `visit_record` receives a record and its offset, and returns
/// the distance to the next record, or 0 after the last.
fn visit_records<'a, Record: Pod>(
    table: &'a [u8],
    mut offset: u64,
    mut visit_record: impl FnMut(u64, &'a Record) -> Result<u32, ElfError>,
) -> Result<(), ElfError> {
    loop {
        match visit_record(offset, read_version_record(table, offset)?)? {
            0 => return Ok(()),
            distance => offset += u64::from(distance),
        }
    }
}

/// Reads the symbol, version and relocation tables that the dynamic segment points to.
struct SymbolReader<'a, Elf: FileHeader> {
    header: &'a Elf,
    endian: Endianness,
    dynamic: DynamicSegment<'a, Elf, &'a ReadCache<&'a File>>,
    /// Records and their names may overlap, so the file size does not bound the memory that they take.
    remaining_name_bytes: Cell<usize>,
}

impl<'a, Elf: FileHeader<Endian = Endianness>> SymbolReader<'a, Elf> {
    fn read_name(&self, offset: u32) -> Result<String, ElfError> {
        let name = self.dynamic.read_string(offset.into())?;
        let remaining = self.remaining_name_bytes.get().checked_sub(name.len() + size_of::<VersionRequirement>());
        let error = ElfError::LimitExceeded { subject: "symbols and versions", limit_bytes: MAX_ELF_NAME_BYTES };
        self.remaining_name_bytes.set(remaining.ok_or(error)?);
        Ok(String::from_utf8_lossy(name).into_owned())
    }

    /// Returns an empty slice if `tag` is absent.
    fn read_array<Item: Pod>(&self, tag: DynamicTag, count: usize) -> Result<&'a [Item], ElfError> {
        let Some(table) = self.dynamic.read_table(tag)? else { return Ok(&[]) };
        table.read_slice_at(0, count).or(Err(ElfError::Corrupt("table")))
    }

    fn read_version_requirements(&self) -> Result<Vec<VersionRequirement>, ElfError> {
        let endian = self.endian;
        let mut requirements = Vec::new();
        let Some(table) = self.dynamic.read_table(elf::DT_VERNEED)? else { return Ok(requirements) };
        visit_records(table, 0, |offset, library: &elf::Verneed<Endianness>| {
            let first_version_offset = offset + u64::from(library.vn_aux.get(endian));
            visit_records(table, first_version_offset, |_, version: &elf::Vernaux<Endianness>| {
                requirements.push(VersionRequirement {
                    library: self.read_name(library.vn_file.get(endian))?,
                    name: self.read_name(version.vna_name.get(endian))?,
                    index: version.vna_other.get(endian).0 & elf::VERSYM_VERSION,
                    is_weak: version.vna_flags.get(endian).contains(elf::VER_FLG_WEAK),
                });
                Ok(version.vna_next.get(endian))
            })?;
            Ok(library.vn_next.get(endian))
        })?;
        Ok(requirements)
    }

    fn read_version_definitions(&self) -> Result<HashMap<u16, String>, ElfError> {
        let endian = self.endian;
        let mut definitions = HashMap::new();
        let Some(table) = self.dynamic.read_table(elf::DT_VERDEF)? else { return Ok(definitions) };
        visit_records(table, 0, |offset, version: &elf::Verdef<Endianness>| {
            // The first auxiliary record has the version's name. Any others have the names of its parents.
            let auxiliary: &elf::Verdaux<Endianness> =
                read_version_record(table, offset + u64::from(version.vd_aux.get(endian)))?;
            let index = version.vd_ndx.get(endian).0 & elf::VERSYM_VERSION;
            definitions.insert(index, self.read_name(auxiliary.vda_name.get(endian))?);
            Ok(version.vd_next.get(endian))
        })?;
        Ok(definitions)
    }

    /// Returns the indices of the symbols that relocations refer to.
    fn read_relocated_indices(&self) -> Result<BTreeSet<u32>, ElfError> {
        let is_mips64el = self.header.is_mips64el(self.endian);
        let get_symbol_index = |relocation: Elf::Rela| relocation.r_sym(self.endian, is_mips64el);
        let plt_has_addends = self.dynamic.find_value(elf::DT_PLTREL) == Some(elf::DT_RELA.0 as u64);
        let mut indices = BTreeSet::new();
        for (table_tag, size_tag, has_addends) in [
            (elf::DT_REL, elf::DT_RELSZ, false),
            (elf::DT_RELA, elf::DT_RELASZ, true),
            (elf::DT_JMPREL, elf::DT_PLTRELSZ, plt_has_addends),
        ] {
            let Some(size) = self.dynamic.find_value(size_tag).filter(|&size| size > 0) else { continue };
            if has_addends {
                let relocations: &[Elf::Rela] = self.read_array(table_tag, size as usize / size_of::<Elf::Rela>())?;
                indices.extend(relocations.iter().map(|&relocation| get_symbol_index(relocation)));
            } else {
                let relocations: &[Elf::Rel] = self.read_array(table_tag, size as usize / size_of::<Elf::Rel>())?;
                indices.extend(relocations.iter().map(|&relocation| get_symbol_index(relocation.into())));
            }
        }
        Ok(indices)
    }

    /// Other machines reuse the numbers of the MIPS-specific tags.
    fn find_mips_value(&self, tag: DynamicTag) -> Option<u64> {
        self.dynamic.find_value(tag).filter(|_| self.header.e_machine(self.endian) == elf::EM_MIPS)
    }

    /// No generic tag gives the length of the symbol table. The loader accesses a symbol only through a hash table, a
    /// relocation or the MIPS GOT, so the count covers those.
    fn count_symbols(&self, relocated_indices: &BTreeSet<u32>) -> Result<usize, ElfError> {
        let gnu_hash_table = self.dynamic.read_table(elf::DT_GNU_HASH)?;
        let hashed_count = match gnu_hash_table.and_then(|table| GnuHashTable::<Elf>::parse(self.endian, table).ok()) {
            Some(table) => table.symbol_table_length(self.endian),
            None => self.read_array::<U32<Endianness>>(elf::DT_HASH, 2)?.last().map(|count| count.get(self.endian)),
        };
        let relocated_count = relocated_indices.last().map(|&index| u64::from(index) + 1);
        let counts = [hashed_count.map(u64::from), relocated_count, self.find_mips_value(elf::DT_MIPS_SYMTABNO)];
        Ok(counts.into_iter().flatten().max().unwrap_or(0) as usize)
    }

    fn read_symbols(&self) -> Result<Vec<Symbol>, ElfError> {
        let endian = self.endian;
        let relocated_indices = self.read_relocated_indices()?;
        let count = self.count_symbols(&relocated_indices)?;
        // MIPS binds the symbols from this index on through its GOT, without relocations.
        let first_got_index = self.find_mips_value(elf::DT_MIPS_GOTSYM).unwrap_or(u64::MAX);

        let versions: &[elf::Versym<Endianness>] = self.read_array(elf::DT_VERSYM, count)?;
        let symbols: &[Elf::Sym] = self.read_array(elf::DT_SYMTAB, count)?;
        let decode_symbol = |(index, symbol): (usize, &Elf::Sym)| {
            let version = versions.get(index).map(|version| version.0.get(endian));
            let is_referenced = relocated_indices.contains(&(index as u32)) || index as u64 >= first_got_index;
            Ok(Symbol {
                name: self.read_name(symbol.st_name(endian))?,
                is_defined: !symbol.is_undefined(endian),
                is_required: is_referenced && !symbol.is_weak(),
                version_index: version.map_or(0, |version| version.index().0),
                is_hidden: version.is_some_and(|version| version.is_hidden()),
            })
        };
        symbols.iter().enumerate().filter(|(_, symbol)| !symbol.is_local()).map(decode_symbol).collect()
    }
}
