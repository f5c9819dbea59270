//! Maps between target triples, ELF and PE machine numbers, and OCI architecture names.

use object::{elf, pe};

/// An object format and its machine number. Binutils for one machine corrupt the files of another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Machine {
    Elf(elf::Machine),
    /// Includes PE, which is linked COFF.
    Coff(pe::Machine),
}

pub struct Architecture {
    pub display_name: &'static str,
    /// The `GOARCH` value that OCI images use.
    pub oci_name: Option<&'static str>,
    triple_prefixes: &'static [&'static str],
    elf_machine: elf::Machine,
    pe_machine: Option<pe::Machine>,
}

/// The first row with a matching triple prefix applies.
static ARCHITECTURES: [Architecture; 16] = [
    Architecture::new("x86-64", &["x86_64"], elf::EM_X86_64).with_oci("amd64").with_pe(pe::IMAGE_FILE_MACHINE_AMD64),
    Architecture::new("i386", &["i386", "i486", "i586", "i686"], elf::EM_386)
        .with_oci("386")
        .with_pe(pe::IMAGE_FILE_MACHINE_I386),
    Architecture::new("AArch64", &["aarch64"], elf::EM_AARCH64).with_oci("arm64").with_pe(pe::IMAGE_FILE_MACHINE_ARM64),
    Architecture::new("ARM", &["arm"], elf::EM_ARM).with_oci("arm"),
    Architecture::new("RISC-V", &["riscv"], elf::EM_RISCV).with_oci("riscv64"),
    Architecture::new("PowerPC", &["powerpc64"], elf::EM_PPC64).with_oci("ppc64le"),
    Architecture::new("PowerPC", &["powerpc"], elf::EM_PPC),
    Architecture::new("MIPS", &["mips"], elf::EM_MIPS),
    Architecture::new("MicroBlaze", &["microblaze"], elf::EM_MICROBLAZE),
    Architecture::new("S/390", &["s390"], elf::EM_S390),
    Architecture::new("LoongArch", &["loongarch"], elf::EM_LOONGARCH),
    Architecture::new("m68k", &["m68k"], elf::EM_68K),
    Architecture::new("SuperH", &["sh"], elf::EM_SH),
    Architecture::new("AVR", &["avr"], elf::EM_AVR),
    Architecture::new("MSP430", &["msp430"], elf::EM_MSP430),
    Architecture::new("Xtensa", &["xtensa"], elf::EM_XTENSA),
];

impl Architecture {
    const fn new(
        display_name: &'static str,
        triple_prefixes: &'static [&'static str],
        elf_machine: elf::Machine,
    ) -> Self {
        Self { display_name, oci_name: None, triple_prefixes, elf_machine, pe_machine: None }
    }

    const fn with_oci(self, oci_name: &'static str) -> Self {
        Self { oci_name: Some(oci_name), ..self }
    }

    const fn with_pe(self, pe_machine: pe::Machine) -> Self {
        Self { pe_machine: Some(pe_machine), ..self }
    }

    pub fn from_elf_machine(machine: elf::Machine) -> Option<&'static Self> {
        ARCHITECTURES.iter().find(|architecture| architecture.elf_machine == machine)
    }
}

impl Machine {
    pub fn from_triple(triple: &str) -> Option<Self> {
        let architecture = ARCHITECTURES
            .iter()
            .find(|architecture| architecture.triple_prefixes.iter().any(|prefix| triple.starts_with(prefix)))?;
        let is_pe = triple.split('-').any(|part| matches!(part, "mingw32" | "cygwin" | "windows" | "uefi" | "pe"));
        if is_pe { architecture.pe_machine.map(Self::Coff) } else { Some(Self::Elf(architecture.elf_machine)) }
    }
}
