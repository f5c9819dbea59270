use crate::{
    executor::Machine,
    fetch::has_apt_mirror,
    model::{Diagnostic, Platform},
    sandbox::Sandbox,
    store::{BuildDir, Store, probe_commit},
    workspace::state::Workspace,
};
use anyhow::{Result, bail, ensure};
use indicatif::BinaryBytes;
use nix::sys::statvfs::{FsFlags, statvfs};
use serde::Serialize;

/// Enough for the sources, the seed and one toolchain, with its build directories on disk.
const MIN_FREE_BYTES: u64 = 4 << 30;

/// One result of [`check_machine_setup`].
#[derive(Serialize)]
pub struct DoctorCheck {
    /// What was checked.
    pub check: &'static str,
    /// Whether it passed.
    pub ok: bool,
    /// What was found, or the error and its remedy.
    pub detail: String,
}

impl DoctorCheck {
    fn new(check: &'static str, result: Result<String>) -> Self {
        Self { check, ok: result.is_ok(), detail: result.unwrap_or_else(|error| format_error(&error)) }
    }
}

/// Checks that this machine can build: its resources, the sandbox, the store and the definitions.
pub fn check_machine_setup(workspace: &Workspace) -> Vec<DoctorCheck> {
    let download_method = if has_apt_mirror() { "through apt, then mirrors" } else { "from mirrors" };
    vec![
        DoctorCheck::new("machine", check_machine()),
        DoctorCheck::new("sandbox", Sandbox::probe().map(|()| "namespaces work".into())),
        DoctorCheck::new("store", workspace.open_store().and_then(|store| check_store(&store))),
        DoctorCheck::new("definitions", check_definitions(workspace)),
        DoctorCheck::new("downloads", Ok(download_method.into())),
    ]
}

fn format_error(error: &anyhow::Error) -> String {
    match error.downcast_ref::<Diagnostic>().and_then(|diagnostic| diagnostic.hint.as_ref()) {
        Some(hint) => format!("{error:#}; {hint}"),
        None => format!("{error:#}"),
    }
}

fn check_definitions(workspace: &Workspace) -> Result<String> {
    let listing = workspace.load_defs()?.list_attributes("")?;
    match listing.errors.into_iter().next() {
        Some(error) => Err(error),
        None => Ok(format!("{} attributes", listing.attrs.len())),
    }
}

fn check_machine() -> Result<String> {
    ensure!(Platform::host() == Platform::seed(), "the seed runs only on {}", Platform::seed());
    let machine = Machine::measure();
    let storage = match machine.choose_build_dir(machine.compute_default_job_count()) {
        BuildDir::Memory => "in memory",
        BuildDir::Disk => "on disk",
    };
    Ok(format!(
        "{} cores and {} available: {} jobs, build directories {storage}",
        machine.cores,
        BinaryBytes(machine.memory),
        machine.compute_default_job_count()
    ))
}

fn check_store(store: &Store) -> Result<String> {
    let root = store.root().display();
    let file_system = statvfs(store.root())?;
    if file_system.flags().contains(FsFlags::ST_NOEXEC) {
        bail!(Diagnostic::failure(format!("{root} is mounted noexec")).hint("choose another directory with --store"));
    }
    store.ensure_writable()?;
    probe_commit(store).map_err(|error| {
        Diagnostic::failure(format!("a test commit to {root} failed: {error:#}"))
            .hint("choose a file system with hard links, symlinks and POSIX locks, with --store")
    })?;
    let free_bytes = file_system.blocks_available() * file_system.fragment_size();
    ensure!(
        free_bytes >= MIN_FREE_BYTES,
        "{root} has {} free, and building a toolchain needs {}",
        BinaryBytes(free_bytes),
        BinaryBytes(MIN_FREE_BYTES)
    );
    Ok(format!("{root}, {} free", BinaryBytes(free_bytes)))
}
