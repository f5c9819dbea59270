use crate::support::Project;

/// The fields of an ELF header that identify an ABI.
#[derive(Clone, Copy)]
pub struct ElfAbi {
    pub machine: u16,
    pub is_64_bit: bool,
    pub flags: u32,
}

pub const AARCH64: ElfAbi = ElfAbi { machine: 183, is_64_bit: true, flags: 0 };
pub const ARM_HARD_FLOAT: ElfAbi = ElfAbi { machine: 40, is_64_bit: false, flags: 0x0500_0400 };
pub const ARM_SOFT_FLOAT: ElfAbi = ElfAbi { flags: 0x0500_0200, ..ARM_HARD_FLOAT };

/// Returns a little-endian shared library that has only a header and `text`.
pub fn create_library(abi: ElfAbi, text: &str) -> Vec<u8> {
    let (header_size, flags_offset) = if abi.is_64_bit { (64, 48) } else { (52, 36) };
    let mut file = vec![0; header_size];
    file[..7].copy_from_slice(&[0x7f, b'E', b'L', b'F', 1 + u8::from(abi.is_64_bit), 1, 1]);
    file[16] = 3;
    file[18..20].copy_from_slice(&abi.machine.to_le_bytes());
    file[20] = 1;
    file[flags_offset..][..4].copy_from_slice(&abi.flags.to_le_bytes());
    file[flags_offset + 4] = header_size as u8;
    file.extend(format!("\0{text}\0").bytes());
    file
}

/// Returns a 32-bit library with the Arm build attributes `attributes`, which are encoded tags and values.
pub fn create_arm_library(abi: ElfAbi, attributes: &[u8]) -> Vec<u8> {
    const NAMES_OFFSET: u32 = 52;
    const SECTION_HEADER_BYTES: u8 = 40;
    let mut file = create_library(abi, ".ARM.attributes");
    let attributes_offset = file.len() as u32;
    let scope_size = attributes.len() as u32 + 5;
    file.extend(
        [b"A", &(scope_size + 10).to_le_bytes()[..], b"aeabi\0\x01", &scope_size.to_le_bytes(), attributes].concat(),
    );
    let attributes_size = file.len() as u32 - attributes_offset;
    file.resize(file.len().next_multiple_of(4), 0);
    let table_offset = file.len() as u32;
    file[32..36].copy_from_slice(&table_offset.to_le_bytes());
    file[46..52].copy_from_slice(&[SECTION_HEADER_BYTES, 0, 3, 0, 1, 0]);
    let sections: [[u32; 10]; 3] = [
        [0; 10],
        [0, 3, 0, 0, NAMES_OFFSET, attributes_offset - NAMES_OFFSET, 0, 0, 1, 0],
        [1, 0x7000_0003, 0, 0, attributes_offset, attributes_size, 0, 0, 1, 0],
    ];
    file.extend(sections.as_flattened().iter().flat_map(|field| field.to_le_bytes()));
    file
}

/// Writes glibc 2.36 with its development files to `root`. Its libraries are in `root`/`library_directory`.
pub fn write_glibc(project: &Project, root: &str, library_directory: &str, abi: ElfAbi) {
    let library = create_library(abi, "GNU C Library (GNU libc) stable release version 2.36.");
    for name in ["libc.so.6", "crt1.o", "crti.o", "crtn.o"] {
        project.write(&format!("{root}/{library_directory}/{name}"), &library);
    }
    project
        .write(&format!("{root}/{library_directory}/libc.so"), format!("GROUP ( /{library_directory}/libc.so.6 )\n"))
        .write(&format!("{root}/usr/include/features.h"), "#define\t__GLIBC__\t2\n#define\t__GLIBC_MINOR__\t36\n")
        .write(&format!("{root}/usr/include/stdio.h"), "")
        .write(&format!("{root}/usr/include/linux/errno.h"), "");
}
