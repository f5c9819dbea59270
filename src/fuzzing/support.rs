//! Input framing and temporary files for the fuzz targets.

use crate::{filesystem::ignore_not_found, model::Hash, store::Store};
use std::{fs, path::Path, process::Command};
use tempfile::TempDir;

/// Checks a payload, and returns whether the parser accepted it.
pub type Check = fn(&[u8]) -> bool;

/// Splits `input` into an index below `choice_count` and the payload.
pub fn split_input(input: &[u8], choice_count: usize) -> (usize, &[u8]) {
    input.split_first().map_or((0, input), |(&selector, payload)| (usize::from(selector) % choice_count, payload))
}

/// The inverse of [`split_input`].
pub fn encode_input(index: usize, payload: impl AsRef<[u8]>) -> Vec<u8> {
    [&[index as u8], payload.as_ref()].concat()
}

/// Runs the element of `checks` that `input` selects.
pub fn dispatch_input(input: &[u8], checks: &[Check]) -> bool {
    let (index, payload) = split_input(input, checks.len());
    checks[index](payload)
}

/// Encodes one payload per choice, in index order.
pub fn encode_seeds(payloads: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<Vec<u8>> {
    payloads.into_iter().enumerate().map(|(index, payload)| encode_input(index, payload)).collect()
}

/// Writes the seeds to the directory `TCSTORE_FUZZ_SEEDS`, if that variable is set.
pub fn write_seeds(create_seeds: fn() -> Vec<Vec<u8>>) {
    let Some(directory) = std::env::var_os("TCSTORE_FUZZ_SEEDS") else { return };
    for seed in create_seeds() {
        fs::write(Path::new(&directory).join(Hash::of(&seed).to_string()), seed).unwrap();
    }
}

/// Runs the bash `script` in a new temporary directory, and returns that directory.
pub fn run_script(script: &str) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let output = Command::new("bash").args(["-euc", script]).current_dir(&directory).output().unwrap();
    assert!(output.status.success(), "the seed script failed: {}", String::from_utf8_lossy(&output.stderr));
    directory
}

/// Unlinks `path` before writing it, because ext4 flushes a file that is truncated and rewritten.
pub fn replace_file(path: &Path, content: &[u8]) {
    ignore_not_found(fs::remove_file(path)).unwrap();
    fs::write(path, content).unwrap();
}

struct TemporaryStore {
    store: Store,
    _directory: TempDir,
}

/// Calls `function` with the current thread's temporary store.
pub fn with_store<T>(function: impl FnOnce(&Store) -> T) -> T {
    thread_local! {
        static STORE: TemporaryStore = {
            let directory = tempfile::tempdir().unwrap();
            TemporaryStore { store: Store::open(&directory.path().join("store")).unwrap(), _directory: directory }
        };
    }
    STORE.with(|temporary| function(&temporary.store))
}

/// Panics if a terminal would interpret part of `text`.
pub fn assert_printable(text: &str) {
    let is_printable = |character: char| !character.is_control() || matches!(character, '\t' | '\n');
    assert!(text.chars().all(is_printable), "{text:?} contains a control character");
}
