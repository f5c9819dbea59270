//! Derives a profile's architecture keys from an ELF file.

use crate::object_file::Architecture;
use anyhow::{Result, bail};
use object::{
    Endianness, elf,
    read::elf::{FileHeader, SectionHeader},
};
use serde::Serialize;
use std::collections::BTreeMap;

/// The tags of the Arm EABI's build attributes.
const TAG_CPU_ARCH: u64 = 6;
const TAG_FP_ARCH: u64 = 10;
const TAG_ADVANCED_SIMD_ARCH: u64 = 12;
const TAG_ABI_VFP_ARGS: u64 = 28;
const TAG_COMPATIBILITY: u64 = 32;

/// The offset of `fp_abi` in `.MIPS.abiflags`, and its value for soft float.
const MIPS_FP_ABI_OFFSET: usize = 7;
const MIPS_FP_ABI_SOFT: u8 = 3;

/// The fields are profile keys.
#[derive(Clone, Copy, Default, Serialize)]
pub struct MachineSettings {
    pub arch: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub isa: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abi: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fpu: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub float_abi: Option<&'static str>,
}

impl MachineSettings {
    pub fn parse(file: &[u8]) -> Result<Self> {
        match elf::FileHeader64::<Endianness>::parse(file) {
            Ok(header) => parse_header(header, file),
            Err(_) => parse_header(elf::FileHeader32::<Endianness>::parse(file)?, file),
        }
    }

    /// Whether this is the hard-float ABI on a CPU older than ARMv7, as in Raspbian but not in Debian's armhf.
    pub fn is_armv6_hard_float(&self) -> bool {
        self.float_abi == Some("hard") && self.isa.is_some_and(|isa| isa.starts_with("armv") && isa < "armv7")
    }
}

fn parse_header<Header: FileHeader>(header: &Header, file: &[u8]) -> Result<MachineSettings> {
    let endian = header.endian()?;
    let flags = header.e_flags(endian).0;
    let select_by_endian = |little, big| if header.is_big_endian() { big } else { little };
    // `sstrip` removes the section table.
    let find_section = |name: &[u8]| Some(header.sections(endian, file).ok()?.section_by_name(endian, name)?.1);
    let with_arch = |arch| MachineSettings { arch, ..MachineSettings::default() };
    Ok(match (header.e_machine(endian), header.is_class_64()) {
        (elf::EM_AARCH64, true) => with_arch(select_by_endian("aarch64", "aarch64_be")),
        (elf::EM_X86_64, true) => with_arch("x86_64"),
        (elf::EM_386, false) => with_arch("i686"),
        (elf::EM_PPC64, true) if header.is_little_endian() => with_arch("powerpc64le"),
        (elf::EM_MICROBLAZE, false) if header.is_big_endian() => with_arch("microblaze"),
        (elf::EM_RISCV, is_64_bit) => describe_riscv(is_64_bit, flags),
        (elf::EM_ARM, false) => {
            let section = find_section(b".ARM.attributes");
            let attributes = section.map(|section| read_arm_attributes(section, endian, file)).transpose()?;
            describe_arm(select_by_endian("arm", "armeb"), flags, &attributes.unwrap_or_default())
        }
        (elf::EM_MIPS, false) => {
            let abi_flags = find_section(b".MIPS.abiflags").and_then(|section| section.data(endian, file).ok());
            describe_mips(select_by_endian("mipsel", "mips"), flags, abi_flags.unwrap_or_default())
        }
        (machine, is_64_bit) => {
            let name = Architecture::from_elf_machine(machine).map(|architecture| architecture.display_name.into());
            let name = name.unwrap_or_else(|| format!("ELF machine {}", machine.0));
            let bits = if is_64_bit { 64 } else { 32 };
            bail!("no built-in `arch` matches {bits}-bit {}-endian {name}", select_by_endian("little", "big"))
        }
    })
}

/// Returns the integer attributes of the vendor `aeabi`, by tag.
fn read_arm_attributes<Section: SectionHeader>(
    section: &Section,
    endian: Section::Endian,
    file: &[u8],
) -> Result<BTreeMap<u64, u64>> {
    let mut values = BTreeMap::new();
    let mut subsections = section.attributes(endian, file)?.subsections()?;
    while let Some(subsection) = subsections.next()? {
        let Some(scope) = subsection.subsubsections().next()?.filter(|_| subsection.vendor() == b"aeabi") else {
            continue;
        };
        let mut attributes = scope.attributes();
        while let Some(tag) = attributes.read_tag()? {
            let is_string = matches!(tag, 4 | 5) || (tag > TAG_COMPATIBILITY && tag % 2 == 1);
            if !is_string {
                values.insert(tag, attributes.read_integer()?);
            }
            if is_string || tag == TAG_COMPATIBILITY {
                attributes.read_string()?;
            }
        }
    }
    Ok(values)
}

/// Without attributes, selects the oldest common CPU that has the float ABI.
fn describe_arm(arch: &'static str, flags: u32, attributes: &BTreeMap<u64, u64>) -> MachineSettings {
    let get_attribute = |tag| attributes.get(&tag).copied().unwrap_or(0);
    let is_hard_float = flags & elf::EF_ARM_ABI_FLOAT_HARD != 0 || get_attribute(TAG_ABI_VFP_ARGS) == 1;
    let isa = match get_attribute(TAG_CPU_ARCH) {
        0 if is_hard_float => "armv6",
        1 | 2 => "armv4t",
        3 => "armv5t",
        0 | 4 | 5 => "armv5te",
        6 => "armv6",
        7 => "armv6kz",
        8 => "armv6t2",
        9 => "armv6k",
        10..=13 => "armv7-a",
        _ => "armv8-a",
    };
    let fpu = match (get_attribute(TAG_FP_ARCH), get_attribute(TAG_ADVANCED_SIMD_ARCH)) {
        (0, _) if !is_hard_float => None,
        (0..=2, _) => Some("vfp"),
        (3, 0) => Some("vfpv3"),
        (3, _) => Some("neon"),
        (4, _) => Some("vfpv3-d16"),
        (5, 0) => Some("vfpv4"),
        (5, _) => Some("neon-vfpv4"),
        (6, _) => Some("vfpv4-d16"),
        (7, 0) => Some("fp-armv8"),
        (7, _) => Some("neon-fp-armv8"),
        _ => Some("fpv5-d16"),
    };
    let float_abi = if is_hard_float { "hard" } else { fpu.map_or("soft", |_| "softfp") };
    MachineSettings { arch, isa: Some(isa), abi: None, fpu, float_abi: Some(float_abi) }
}

fn describe_mips(arch: &'static str, flags: u32, abi_flags: &[u8]) -> MachineSettings {
    // The top four bits are `EF_MIPS_ARCH`.
    let isa = match flags >> 28 {
        0 => "mips1",
        1..=4 => "mips2",
        5 | 6 => "mips32",
        7 | 8 => "mips32r2",
        _ => "mips32r6",
    };
    let float_abi = if abi_flags.get(MIPS_FP_ABI_OFFSET) == Some(&MIPS_FP_ABI_SOFT) { "soft" } else { "hard" };
    MachineSettings { arch, isa: Some(isa), float_abi: Some(float_abi), ..MachineSettings::default() }
}

fn describe_riscv(is_64_bit: bool, flags: u32) -> MachineSettings {
    // Bit 0 is `EF_RISCV_RVC`, and bits 1 and 2 are `EF_RISCV_FLOAT_ABI`.
    let is_compressed = flags & 1 != 0;
    let (abi, compressed_isa, base_isa) = match (is_64_bit, flags >> 1 & 3) {
        (true, 0) => ("lp64", "rv64imac_zicsr_zifencei", "rv64ima_zicsr_zifencei"),
        (true, 1) => ("lp64f", "rv64imafc_zifencei", "rv64imaf_zifencei"),
        (true, _) => ("lp64d", "rv64gc", "rv64g"),
        (false, 0) => ("ilp32", "rv32imac_zicsr_zifencei", "rv32ima_zicsr_zifencei"),
        (false, 1) => ("ilp32f", "rv32imafc_zifencei", "rv32imaf_zifencei"),
        (false, _) => ("ilp32d", "rv32gc", "rv32g"),
    };
    let arch = if is_64_bit { "riscv64" } else { "riscv32" };
    let isa = if is_compressed { compressed_isa } else { base_isa };
    MachineSettings { arch, isa: Some(isa), abi: Some(abi), ..MachineSettings::default() }
}
