//! Checks the symbols and versions that the loaded files require against those that they define.

use super::{
    elf::{ElfFile, VersionRequirement},
    loader::LoadedFile,
    report::{GlibcRequirement, MissingSymbol, MissingVersion, RequiringFile},
    search::LibrarySearch,
};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The index of a library's oldest version. A lower index means that a symbol is unversioned.
const FIRST_VERSION_INDEX: u16 = 2;
/// The version that marks packed relocations, and the first glibc release whose loader supports them.
const RELR_MARKER: &str = "GLIBC_ABI_DT_RELR";
const RELR_VERSION: &str = "GLIBC_2.36";

/// Splits `GLIBC_2.3.4` into the prefix `GLIBC` and the release `[2, 3, 4]`.
fn parse_version(version: &str) -> Option<(&str, Vec<u32>)> {
    let (prefix, release) = version.rsplit_once('_')?;
    Some((prefix, release.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?))
}

/// Returns the sorted symbol names of `file`, by version index.
fn group_symbols_by_version(file: &ElfFile) -> HashMap<u16, Vec<String>> {
    let mut groups = HashMap::<_, BTreeSet<_>>::new();
    for symbol in &file.symbols {
        groups.entry(symbol.version_index).or_default().insert(symbol.name.clone());
    }
    groups.into_iter().map(|(index, names)| (index, Vec::from_iter(names))).collect()
}

pub fn find_missing_versions(search: &LibrarySearch) -> Vec<MissingVersion> {
    let mut missing = Vec::new();
    for file in &search.loaded_files {
        let mut symbol_groups = None;
        for requirement in &file.elf.version_requirements {
            let Some(library) = search.find_loaded_file(&requirement.library) else { continue };
            let definitions = &library.elf.version_definitions;
            if definitions.values().any(|version| *version == requirement.name) {
                continue;
            }
            let symbol_groups = symbol_groups.get_or_insert_with(|| group_symbols_by_version(&file.elf));
            missing.push(MissingVersion {
                version: requirement.name.clone(),
                library: requirement.library.clone(),
                needed_by: file.location.file_name(),
                symbols: symbol_groups.remove(&requirement.index).unwrap_or_default(),
                newest_version: find_newest_version(&library.elf, &requirement.name).cloned(),
                is_fatal: !requirement.is_weak && !definitions.is_empty(),
            });
        }
    }
    missing
}

/// Returns the highest version in `library` that has the same prefix as `required_version`.
fn find_newest_version<'a>(library: &'a ElfFile, required_version: &str) -> Option<&'a String> {
    let (required_prefix, _) = parse_version(required_version)?;
    library
        .version_definitions
        .values()
        .filter(|version| parse_version(version).is_some_and(|(prefix, _)| prefix == required_prefix))
        .max_by_key(|&version| parse_version(version))
}

/// Ignores the libraries that the system provides, because an older system has its own builds of them.
pub fn compute_glibc_requirement(loaded_files: &[LoadedFile]) -> Option<GlibcRequirement> {
    let is_part_of_glibc =
        |file: &ElfFile| file.version_requirements.iter().any(|requirement| requirement.name == "GLIBC_PRIVATE");
    let files = loaded_files
        .iter()
        .filter(|file| file.is_bundled && (file.parent_index.is_none() || !is_part_of_glibc(&file.elf)));
    let release =
        files.clone().flat_map(|file| &file.elf.version_requirements).filter_map(parse_glibc_release).max()?;

    let describe_file = |file: &LoadedFile| {
        let mut symbol_groups = group_symbols_by_version(&file.elf);
        let mut symbols = Vec::new();
        for requirement in &file.elf.version_requirements {
            if parse_glibc_release(requirement).as_ref() == Some(&release) {
                let group = symbol_groups.remove(&requirement.index);
                symbols.extend(group.unwrap_or_else(|| vec![requirement.name.clone()]));
            }
        }
        (!symbols.is_empty()).then(|| RequiringFile { file: file.location.file_name(), symbols })
    };
    let version = release.iter().map(u32::to_string).collect::<Vec<_>>().join(".");
    Some(GlibcRequirement { version, required_by: files.filter_map(describe_file).collect() })
}

/// Returns `None` if `requirement` is weak or is not for glibc.
fn parse_glibc_release(requirement: &VersionRequirement) -> Option<Vec<u32>> {
    let version = if requirement.name == RELR_MARKER { RELR_VERSION } else { &requirement.name };
    let (prefix, release) = parse_version(version)?;
    (prefix == "GLIBC" && !requirement.is_weak).then_some(release)
}

/// Any loaded file may define a symbol, even if the version requirement specifies another library.
pub fn find_missing_symbols(loaded_files: &[LoadedFile], supports_versions: bool) -> Vec<MissingSymbol> {
    // The pairs of name and version that resolve. The version is `None` for an unversioned reference.
    let mut resolvable = HashSet::new();
    // An unversioned definition satisfies a reference to any version.
    let mut unversioned_definitions = HashSet::new();
    for file in loaded_files {
        let required_versions = index_required_versions(&file.elf, supports_versions);
        for symbol in &file.elf.symbols {
            // A variable with a copy relocation is defined in the program, but still requires a version.
            if !symbol.is_defined || required_versions.contains_key(&symbol.version_index) {
                continue;
            }
            let name = symbol.name.as_str();
            if !symbol.is_hidden || (supports_versions && symbol.version_index == FIRST_VERSION_INDEX) {
                resolvable.insert((name, None));
            }
            if symbol.version_index >= FIRST_VERSION_INDEX
                && let Some(version) = file.elf.version_definitions.get(&symbol.version_index)
            {
                resolvable.insert((name, Some(version.as_str())));
            } else {
                unversioned_definitions.insert(name);
            }
        }
    }
    let mut missing = Vec::new();
    for file in loaded_files {
        let required_versions = index_required_versions(&file.elf, supports_versions);
        for symbol in file.elf.symbols.iter().filter(|symbol| symbol.is_required) {
            let name = symbol.name.as_str();
            let version = required_versions.get(&symbol.version_index).copied();
            let is_imported = !symbol.is_defined || version.is_some();
            if is_imported && !resolvable.contains(&(name, version)) && !unversioned_definitions.contains(name) {
                missing.push(MissingSymbol {
                    symbol: name.to_owned(),
                    version: version.map(String::from),
                    needed_by: file.location.file_name(),
                });
            }
        }
    }
    missing
}

fn index_required_versions(file: &ElfFile, supports_versions: bool) -> HashMap<u16, &str> {
    if !supports_versions {
        return HashMap::new();
    }
    file.version_requirements.iter().map(|requirement| (requirement.index, requirement.name.as_str())).collect()
}
