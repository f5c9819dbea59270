//! Parses glibc's `ld.so.cache`, which is in the target's byte order. The file has the old format, the new format, or
//! the old format's entries followed by the new format.

use super::abi::Abi;
use crate::{
    model::limits::{MAX_FILE_NAME_BYTES, MAX_LINK_TARGET_BYTES},
    object_file::parse_c_string,
};
use object::elf;
use std::{collections::HashMap, ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

struct Format {
    magic: &'static [u8],
    count_offset: usize,
    header_bytes: usize,
    entry_bytes: usize,
}

const OLD_FORMAT: Format = Format { magic: b"ld.so-1.7.0", count_offset: 12, header_bytes: 16, entry_bytes: 12 };
const NEW_FORMAT: Format =
    Format { magic: b"glibc-ld.so.cache1.1", count_offset: 20, header_bytes: 48, entry_bytes: 24 };
/// In the header of the new format.
const BYTE_ORDER_OFFSET: usize = 28;
/// In an entry of the new format. The field is nonzero for a library that requires particular CPU features.
const HWCAP_OFFSET: usize = 16;
const CORRUPT_ERROR: &str = "it is corrupt, so the loader ignores it";

pub struct LoaderCache {
    bytes: Vec<u8>,
    /// The offset of each library's path in `bytes`, by library name.
    path_offsets: HashMap<Vec<u8>, usize>,
}

impl LoaderCache {
    pub fn parse(bytes: Vec<u8>, abi: &Abi) -> Result<Self, &'static str> {
        let read_word = |bytes: &[u8], offset: usize| {
            let word = *bytes.get(offset..)?.first_chunk()?;
            Some(if abi.is_big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) } as usize)
        };
        let find_header =
            |offset: usize, format: &Format| bytes.get(offset..).filter(|tail| tail.starts_with(format.magic));
        let read_entries = |offset: usize, format: &Format| {
            let header = find_header(offset, format)?;
            header.get(format.header_bytes..)?.get(..read_word(header, format.count_offset)? * format.entry_bytes)
        };
        let old_entries = read_entries(0, &OLD_FORMAT);
        let old_end = old_entries.map_or(0, |entries| OLD_FORMAT.header_bytes + entries.len());
        let alignment = if abi.machine == elf::EM_386 { 4 } else { 8 };
        let new_start = old_end.next_multiple_of(alignment);
        let (entries, format, strings_offset) = match find_header(new_start, &NEW_FORMAT) {
            Some(header) => {
                check_byte_order(header, abi)?;
                (read_entries(new_start, &NEW_FORMAT).ok_or(CORRUPT_ERROR)?, NEW_FORMAT, new_start)
            }
            None => (old_entries.ok_or(CORRUPT_ERROR)?, OLD_FORMAT, old_end),
        };

        let accepted_flags = get_accepted_flags(abi);
        let parse_entry = |entry: &[u8]| {
            let is_for_any_cpu = entry.iter().skip(HWCAP_OFFSET).all(|&byte| byte == 0);
            if !is_for_any_cpu || !accepted_flags.contains(&read_word(entry, 0)?) {
                return None;
            }
            let name = parse_c_string(bytes.get(strings_offset + read_word(entry, 4)?..)?, MAX_FILE_NAME_BYTES)?;
            Some((name.to_vec(), strings_offset + read_word(entry, 8)?))
        };
        // Reversed, so that the first entry for a name takes precedence.
        let path_offsets = entries.chunks_exact(format.entry_bytes).rev().filter_map(parse_entry).collect();
        Ok(Self { bytes, path_offsets })
    }

    pub fn find_library(&self, name: &OsStr) -> Option<&Path> {
        let offset = *self.path_offsets.get(name.as_bytes())?;
        let path = parse_c_string(self.bytes.get(offset..)?, MAX_LINK_TARGET_BYTES)?;
        Some(Path::new(OsStr::from_bytes(path)))
    }
}

/// The low two bits of the flags are 2 for little-endian and 3 for big-endian. Older files have no flags.
fn check_byte_order(header: &[u8], abi: &Abi) -> Result<(), &'static str> {
    let flags = *header.get(BYTE_ORDER_OFFSET).ok_or(CORRUPT_ERROR)?;
    if flags != 0 && flags & 3 != 2 + u8::from(abi.is_big_endian) {
        return Err("it has the wrong byte order, so the loader ignores it");
    }
    Ok(())
}

/// Returns the entry flags that ldconfig gives to libraries of `abi`, from glibc's `ldconfig.h` and `dl-cache.h`.
fn get_accepted_flags(abi: &Abi) -> &'static [usize] {
    let is_n32 = abi.flags.contains(elf::EF_MIPS_ABI2);
    match (abi.machine, abi.is_64_bit) {
        (elf::EM_AARCH64, _) => &[0xa03],
        (elf::EM_ARM, _) if abi.is_hard_float() => &[0x903, 3],
        (elf::EM_ARM, _) => &[0xb03, 3],
        (elf::EM_LOONGARCH, _) if abi.flags.larch_abi_modifier() == elf::EF_LARCH_ABI_DOUBLE_FLOAT => &[0x1203],
        (elf::EM_LOONGARCH, _) => &[0x1103],
        (elf::EM_MIPS, is_64_bit) => match (abi.flags.contains(elf::EF_MIPS_NAN2008), is_64_bit, is_n32) {
            (false, false, false) => &[1, 3],
            (false, false, true) => &[0x603],
            (false, true, _) => &[0x703],
            (true, false, false) => &[0xc03],
            (true, false, true) => &[0xd03],
            (true, true, _) => &[0xe03],
        },
        (elf::EM_PPC64, _) => &[0x503],
        (elf::EM_RISCV, _) if abi.flags.riscv_float_abi() == elf::EF_RISCV_FLOAT_ABI_DOUBLE => &[0x1003],
        (elf::EM_RISCV, _) => &[0xf03],
        (elf::EM_S390, true) => &[0x403],
        (elf::EM_SPARCV9, _) => &[0x103],
        (elf::EM_X86_64, true) => &[0x303],
        (elf::EM_X86_64, false) => &[0x803],
        _ => &[1, 3],
    }
}
