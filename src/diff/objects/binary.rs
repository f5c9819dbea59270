//! Parses the sections and symbols of an ELF, PE or COFF file for comparison.

use std::ops::Range;

use object::{
    Architecture, BinaryFormat, CompressionFormat, File, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind,
    SymbolKind,
    read::pe::{ImageNtHeaders, ImageOptionalHeader},
};

use crate::diff::{escape, report::Scope};

pub struct Binary<'a> {
    pub machine: String,
    pub flags: String,
    /// The link time in a PE or COFF header.
    pub timestamp: Option<u32>,
    pub sections: Vec<Section<'a>>,
}

pub struct Section<'a> {
    pub name: &'a [u8],
    pub role: SectionRole,
    pub address: u64,
    /// The size in memory, which for `.bss` differs from the length of `data`.
    pub size: u64,
    pub data: &'a [u8],
    pub is_zlib_compressed: bool,
    /// True if `data` changes when addresses in another section shift.
    pub contains_addresses: bool,
    /// Sorted by offset, without overlaps.
    pub symbols: Vec<Symbol<'a>>,
}

impl Section<'_> {
    pub fn to_scope(&self) -> Scope {
        Scope::Section(escape::escape_name(self.name))
    }
}

pub struct Symbol<'a> {
    pub name: &'a [u8],
    /// The offsets within its section's data.
    pub range: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SectionRole {
    Code,
    Data,
    /// Metadata that is derived from code and data.
    Table,
    /// A table that also contains the names of source files and directories.
    TableWithPaths,
    /// A hash of other contents.
    Checksum,
}

impl<'a> Binary<'a> {
    /// Returns `None` if `bytes` has another format or is malformed.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let file = File::parse(bytes).ok()?;
        let timestamp = match &file {
            File::Elf32(_) | File::Elf64(_) => None,
            File::Coff(coff) => Some(coff.coff_header().time_date_stamp),
            File::CoffBig(coff) => Some(coff.coff_header().time_date_stamp),
            File::Pe32(pe) => Some(pe.nt_headers().file_header.time_date_stamp),
            File::Pe64(pe) => Some(pe.nt_headers().file_header.time_date_stamp),
            _ => return None,
        };

        let mut symbols = group_symbols_by_section(&file);
        let mut sections = Vec::new();
        let mut remaining_bytes = bytes.len();
        for section in file.sections() {
            let symbols = symbols.get_mut(section.index().0).map(std::mem::take);
            let section = read_section(&file, &section, symbols.unwrap_or_default())?;
            // Reject overlapping sections, which could make the comparison quadratic in the file size.
            remaining_bytes = remaining_bytes.checked_sub(section.data.len())?;
            sections.push(section);
        }
        let loader_settings = match &file {
            File::Pe32(pe) => format_loader_settings(pe.nt_headers().optional_header()),
            File::Pe64(pe) => format_loader_settings(pe.nt_headers().optional_header()),
            _ => String::new(),
        };
        Some(Self {
            machine: format!("{:?} {:?} {:?}", file.format(), file.architecture(), file.endianness()),
            flags: format!("{:?} {:?}{loader_settings}", file.kind(), file.flags()),
            timestamp: timestamp.map(|timestamp| timestamp.get(object::LittleEndian)),
            sections,
        })
    }
}

/// Formats the loader settings in a PE header, which are not part of any section.
fn format_loader_settings(header: &impl ImageOptionalHeader) -> String {
    format!(
        ", subsystem {}, DLL characteristics {:#x}, image base {:#x}, stack {:#x}",
        header.subsystem().0,
        header.dll_characteristics().0,
        header.image_base(),
        header.size_of_stack_reserve()
    )
}

struct SymbolDefinition<'a> {
    address: u64,
    name: &'a [u8],
    size: u64,
}

fn group_symbols_by_section<'a>(file: &File<'a>) -> Vec<Vec<SymbolDefinition<'a>>> {
    let mut sections = Vec::new();
    // Section indices start at 1.
    sections.resize_with(file.sections().count() + 1, Vec::new);
    let is_stripped = file.symbols().next().is_none();
    for symbol in if is_stripped { file.dynamic_symbols() } else { file.symbols() } {
        let address = match symbol.kind() {
            // The lowest bit marks Thumb code.
            SymbolKind::Text if file.architecture() == Architecture::Arm => symbol.address() & !1,
            SymbolKind::Text | SymbolKind::Data => symbol.address(),
            _ => continue,
        };
        if let Some(definitions) = symbol.section_index().and_then(|index| sections.get_mut(index.0))
            && let Ok(name) = symbol.name_bytes()
            && !name.starts_with(b".")
        {
            definitions.push(SymbolDefinition { address, name, size: symbol.size() });
        }
    }
    sections
}

fn read_section<'a>(
    file: &File<'a>,
    section: &object::Section<'a, '_>,
    mut definitions: Vec<SymbolDefinition<'a>>,
) -> Option<Section<'a>> {
    let name = section.name_bytes().ok()?;
    let contents = section.compressed_data().ok()?;
    if contents.format != CompressionFormat::None {
        definitions.clear();
    }
    definitions.sort_unstable_by_key(|symbol| (symbol.address, symbol.name));

    let get_offset = |address: u64| usize::try_from(address.checked_sub(section.address())?).ok();
    let compute_range = |index: usize| {
        let symbol = &definitions[index];
        let end = if file.format() == BinaryFormat::Elf {
            get_offset(symbol.address.checked_add(symbol.size)?)?
        } else if let Some(next) = definitions.get(index + 1) {
            // A COFF symbol has no size, so it extends to the next symbol.
            get_offset(next.address)?
        } else {
            contents.data.len()
        };
        Some(get_offset(symbol.address)?..end).filter(|range| !range.is_empty() && end <= contents.data.len())
    };
    let mut symbols: Vec<Symbol> = Vec::new();
    for (index, definition) in definitions.iter().enumerate() {
        if let Some(range) = compute_range(index)
            && symbols.last().is_none_or(|last| last.range.end <= range.start)
        {
            symbols.push(Symbol { name: definition.name, range });
        }
    }

    let has_implicit_addends =
        || section.relocations().next().is_some_and(|(_, relocation)| relocation.has_implicit_addend());
    Some(Section {
        name,
        role: classify_section(name, section.kind()),
        address: section.address(),
        size: section.size(),
        data: contents.data,
        is_zlib_compressed: contents.format == CompressionFormat::Zlib,
        contains_addresses: file.kind() != ObjectKind::Relocatable || has_implicit_addends(),
        symbols,
    })
}

fn classify_section(name: &[u8], kind: SectionKind) -> SectionRole {
    const TABLE_PREFIXES: &str = ".debug_ .zdebug_ .eh_frame .sframe .gcc_except_table .ARM.ex \
        .got .plt .gnu.hash .gnu.version .relr. .reloc .pdata .xdata";
    match name {
        b".note.gnu.build-id" | b".buildid" | b".gnu_debuglink" => SectionRole::Checksum,
        b".strtab" | b".debug_str" | b".debug_line_str" | b".debug_line" => SectionRole::TableWithPaths,
        // It contains the names of needed libraries and the RUNPATH.
        b".dynstr" => SectionRole::Data,
        _ if kind == SectionKind::Metadata => SectionRole::Table,
        _ if TABLE_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix.as_bytes())) => SectionRole::Table,
        _ if kind == SectionKind::Text => SectionRole::Code,
        _ => SectionRole::Data,
    }
}
