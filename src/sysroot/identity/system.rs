//! Finds a root's libc, libstdc++ and `os-release`. Every symlink resolves inside the root.

use super::{machine::MachineSettings, os_release::OsRelease};
use crate::{
    ldd::{Location, Sysroot},
    model::{Diagnostic, limits::MAX_LOADER_FILE_BYTES},
};
use anyhow::{Context, Result, bail};
use regex::bytes::Regex;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// Allows for a library with debug data.
const MAX_LIBRARY_BYTES: u64 = 16 * MAX_LOADER_FILE_BYTES;

/// The first GCC whose libstdc++ has `GLIBCXX_3.4.N`, by N.
const GCC_BY_GLIBCXX: [(u32, u32); 11] =
    [(0, 4), (21, 5), (22, 6), (23, 7), (25, 8), (26, 9), (29, 11), (30, 12), (31, 13), (33, 14), (34, 15)];

/// What a root file system says about its system.
#[derive(Serialize)]
pub struct SystemIdentity {
    /// The profile keys that select the architecture, the instructions and the ABI.
    #[serde(flatten)]
    pub machine: MachineSettings,
    /// "glibc" or "musl".
    pub libc: &'static str,
    /// The upstream release of `libc`.
    pub libc_version: String,
    /// The distribution in glibc's banner, in lower case.
    pub libc_vendor: Option<String>,
    /// The name of libc's directory in the multiarch layout.
    pub multiarch: Option<String>,
    /// `None` if the root has no such file.
    pub os_release: Option<OsRelease>,
    /// The oldest major version of GCC that provides the root's libstdc++.
    pub gcc_version: Option<u32>,
    /// Whether it has libc's headers and startup objects.
    pub has_development_files: bool,
}

struct Libc {
    name: &'static str,
    version: String,
    vendor: Option<String>,
    /// The absolute path on the target.
    directory: PathBuf,
    machine: MachineSettings,
}

struct RootReader {
    sysroot: Sysroot,
    /// The directories that may have a libc, the 64-bit ones first.
    library_directories: Vec<PathBuf>,
}

pub fn identify_system(root: &Path) -> Result<SystemIdentity> {
    let reader = RootReader::open(root)?;
    let libc = reader.find_libc().with_context(|| format!("cannot identify the system in {}", root.display()))?;
    let read_os_release = |path| reader.read_file(path).map(|bytes| OsRelease::parse(&String::from_utf8_lossy(&bytes)));
    let directory_name = libc.directory.file_name().and_then(|name| name.to_str());
    let has_startup_objects = reader.read_files_named("crt1.o").next().is_some();
    Ok(SystemIdentity {
        machine: libc.machine,
        libc: libc.name,
        libc_version: libc.version,
        libc_vendor: libc.vendor,
        multiarch: directory_name.filter(|name| name.contains("-linux-")).map(str::to_owned),
        os_release: ["/etc/os-release", "/usr/lib/os-release"].into_iter().find_map(read_os_release),
        gcc_version: reader.find_gcc_version(libc.machine.arch),
        has_development_files: has_startup_objects && reader.read_file("/usr/include/stdio.h").is_some(),
    })
}

impl RootReader {
    fn open(root: &Path) -> Result<Self> {
        let mut reader = Self { sysroot: Sysroot::open(root)?, library_directories: Vec::new() };
        for parent in ["/lib", "/usr/lib"].map(Path::new) {
            let names = reader.list_names(parent).filter(|name| name.contains("-linux-"));
            let directories: Vec<_> = names.map(|name| parent.join(name)).collect();
            reader.library_directories.extend(directories);
        }
        let plain_directories = ["/lib64", "/usr/lib64", "/lib", "/usr/lib", "/lib32", "/usr/lib32"];
        reader.library_directories.extend(plain_directories.map(PathBuf::from));
        reader.library_directories.sort_by_key(|directory| !directory.to_string_lossy().contains("64"));
        Ok(reader)
    }

    fn list_names(&self, directory: &Path) -> impl Iterator<Item = String> + use<> {
        let names = self.sysroot.list_directory(&Location { path: directory.into(), in_sysroot: true });
        names.into_iter().filter_map(|name| name.into_string().ok())
    }

    fn read_file(&self, path: impl Into<PathBuf>) -> Option<Vec<u8>> {
        self.sysroot.read_file(&Location { path: path.into(), in_sysroot: true }, MAX_LIBRARY_BYTES).ok()
    }

    /// Returns the directory and the contents of each library called `name`.
    fn read_files_named(&self, name: &str) -> impl Iterator<Item = (&Path, Vec<u8>)> {
        let directories = self.library_directories.iter();
        directories.filter_map(move |directory| Some((&**directory, self.read_file(directory.join(name))?)))
    }

    /// Of the libcs of several architectures, returns the one that the root's own programs use.
    fn find_libc(&self) -> Result<Libc> {
        let (libcs, errors): (Vec<_>, Vec<_>) = self.list_libcs().into_iter().partition(Result::is_ok);
        let shell = ["/bin/sh", "/usr/bin/env"].into_iter().find_map(|path| self.read_file(path));
        let native_arch = shell.and_then(|bytes| Some(MachineSettings::parse(&bytes).ok()?.arch));
        if let Some(libc) = libcs.into_iter().flatten().min_by_key(|libc| Some(libc.machine.arch) != native_arch) {
            return Ok(libc);
        }
        if let Some(error) = errors.into_iter().find_map(Result::err) {
            bail!(Diagnostic::input(format!("{error:#}")).hint("write the profile yourself, with the key `sysroot`"));
        }
        if self.list_names(Path::new("/lib")).any(|name| name.starts_with("ld-uClibc")) {
            bail!(Diagnostic::input("its libc is uClibc, which is not supported").hint("use glibc or musl"));
        }
        bail!(Diagnostic::input("it has no readable libc.so.6 or ld-musl-*.so.1 in /lib or /usr/lib").hint(
            "pass the directory that corresponds to / on the target; in an SDK, that is below `sysroot` or `sysroots`"
        ))
    }

    fn list_libcs(&self) -> Vec<Result<Libc>> {
        let describe_glibc = |(directory, bytes): (&Path, Vec<u8>)| {
            self.describe_glibc(directory, &bytes).with_context(|| format!("in {}/libc.so.6", directory.display()))
        };
        let mut libcs: Vec<_> = self.read_files_named("libc.so.6").map(describe_glibc).collect();
        for directory in ["/lib", "/usr/lib"].map(Path::new) {
            for name in
                self.list_names(directory).filter(|name| name.starts_with("ld-musl-") && name.ends_with(".so.1"))
            {
                let path = directory.join(name);
                let libc = self.read_file(&path).map(|bytes| describe_musl(directory, &bytes));
                libcs.extend(libc.map(|libc| libc.with_context(|| format!("in {path:?}"))));
            }
        }
        libcs
    }

    fn describe_glibc(&self, directory: &Path, bytes: &[u8]) -> Result<Libc> {
        let libc_machine = MachineSettings::parse(bytes)?;
        // libc's attributes include the optional instructions of the functions that it selects at run time.
        let libm = self.read_file(directory.join("libm.so.6"));
        let libm_machine = libm.and_then(|bytes| MachineSettings::parse(&bytes).ok());
        let version = find_captures(r"release version (2\.[0-9]+)", bytes).next();
        Ok(Libc {
            name: "glibc",
            version: version.context("glibc's version string is missing")?,
            vendor: find_captures(r"GNU C Library \((\w+) E?GLIBC ", bytes).next().map(|name| name.to_lowercase()),
            directory: directory.into(),
            machine: libm_machine.filter(|machine| machine.arch == libc_machine.arch).unwrap_or(libc_machine),
        })
    }

    fn find_gcc_version(&self, arch: &str) -> Option<u32> {
        let mut libraries = self.read_files_named("libstdc++.so.6").map(|(_, bytes)| bytes);
        let library =
            libraries.find(|bytes| MachineSettings::parse(bytes).is_ok_and(|machine| machine.arch == arch))?;
        let versions = find_captures(r"GLIBCXX_3\.4\.([0-9]+)\x00", &library);
        let newest: u32 = versions.filter_map(|number| number.parse().ok()).max()?;
        GCC_BY_GLIBCXX.iter().rfind(|(first, _)| *first <= newest).map(|&(_, gcc_version)| gcc_version)
    }
}

fn describe_musl(directory: &Path, bytes: &[u8]) -> Result<Libc> {
    let machine = MachineSettings::parse(bytes)?;
    let version = find_captures(r"\x00(1\.[0-9]+\.[0-9]+)[\w.-]*\x00", bytes).next();
    let version = version.context("musl's version string is missing")?;
    Ok(Libc { name: "musl", version, vendor: None, directory: directory.into(), machine })
}

/// Returns the first group of each match of the ASCII `pattern`.
fn find_captures(pattern: &str, bytes: &[u8]) -> impl Iterator<Item = String> + use<> {
    let regex = Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid");
    let groups = regex.captures_iter(bytes).map(|captures| String::from_utf8_lossy(&captures[1]).into_owned());
    Vec::from_iter(groups).into_iter()
}
