//! The ABI that an ELF header declares, and whether two ABIs are compatible.

use crate::object_file::Architecture;
use object::{
    Endianness, ReadCache,
    elf::{self, FileFlags, Machine},
    read::elf::FileHeader,
};
use std::fs::File;

#[derive(Clone, Copy, Default)]
pub struct Abi {
    pub machine: Machine,
    pub is_64_bit: bool,
    pub is_big_endian: bool,
    pub flags: FileFlags,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mismatch {
    Class,
    Machine,
    ByteOrder,
    ArmFloat,
    /// RISC-V's float ABI, MIPS's ABI and NaN encoding, or PowerPC's ELF ABI version.
    Variant,
}

impl Abi {
    pub fn from_header<Header: FileHeader>(header: &Header, endian: Header::Endian) -> Self {
        Self {
            machine: header.e_machine(endian),
            is_64_bit: header.is_class_64(),
            is_big_endian: header.is_big_endian(),
            flags: header.e_flags(endian),
        }
    }

    /// Reads only the ELF header, as a loader does before it skips an incompatible file.
    pub fn read(file: &File) -> Option<Self> {
        fn read_header<Header: FileHeader>(data: &ReadCache<&File>) -> Option<Abi> {
            let header = Header::parse(data).ok()?;
            Some(Abi::from_header(header, header.endian().ok()?))
        }
        let data = ReadCache::new(file);
        read_header::<elf::FileHeader64<Endianness>>(&data)
            .or_else(|| read_header::<elf::FileHeader32<Endianness>>(&data))
    }

    pub fn is_hard_float(&self) -> bool {
        self.flags.0 & elf::EF_ARM_ABI_FLOAT_HARD != 0
    }

    /// Fails with a description of `other` if code of this ABI cannot load it.
    pub fn check_compatibility(&self, other: &Self) -> Result<(), String> {
        self.find_mismatch(other).map_or(Ok(()), |mismatch| Err(other.describe_mismatch(mismatch)))
    }

    /// Returns `None` if code of this ABI can load a file of the ABI `other`.
    pub fn find_mismatch(&self, other: &Self) -> Option<Mismatch> {
        if self.is_64_bit != other.is_64_bit {
            return Some(Mismatch::Class);
        }
        if self.is_big_endian != other.is_big_endian {
            return Some(Mismatch::ByteOrder);
        }
        if self.machine != other.machine {
            return Some(Mismatch::Machine);
        }
        let mismatch = if self.machine == elf::EM_ARM { Mismatch::ArmFloat } else { Mismatch::Variant };
        self.has_conflicting_flags(other.flags).then_some(mismatch)
    }

    fn has_conflicting_flags(&self, other: FileFlags) -> bool {
        match self.machine {
            elf::EM_ARM => {
                let opposite_float_abi =
                    if self.is_hard_float() { elf::EF_ARM_ABI_FLOAT_SOFT } else { elf::EF_ARM_ABI_FLOAT_HARD };
                other.arm_eabi() == elf::EF_ARM_EABI_VER5 && other.0 & opposite_float_abi != 0
            }
            elf::EM_RISCV => self.flags.riscv_float_abi() != other.riscv_float_abi(),
            elf::EM_MIPS => (self.flags.0 ^ other.0) & (elf::EF_MIPS_ABI2.0 | elf::EF_MIPS_NAN2008.0) != 0,
            // Version 0 means unspecified, and is compatible with both.
            elf::EM_PPC64 => matches!((self.flags.ppc64_abi(), other.ppc64_abi()), (1, 2) | (2, 1)),
            _ => false,
        }
    }

    /// Describes the property of this ABI that causes `mismatch`.
    pub fn describe_mismatch(&self, mismatch: Mismatch) -> String {
        let machine_name = match Architecture::from_elf_machine(self.machine) {
            Some(architecture) => architecture.display_name.to_owned(),
            None => format!("ELF machine {}", self.machine.0),
        };
        match mismatch {
            Mismatch::Class => format!("it is a {}-bit file", if self.is_64_bit { 64 } else { 32 }),
            Mismatch::ByteOrder => format!("it is {}-endian", if self.is_big_endian { "big" } else { "little" }),
            Mismatch::Machine => format!("it is built for {machine_name}"),
            Mismatch::ArmFloat => {
                format!("it uses the {}-float ABI", if self.is_hard_float() { "hard" } else { "soft" })
            }
            Mismatch::Variant => format!("it uses a different {machine_name} ABI (flags {:#x})", self.flags.0),
        }
    }
}
