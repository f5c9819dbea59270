//! The files of an apt repository, and lock files.

use super::support::{dispatch_input, encode_seeds};
use crate::repository::{
    Keyring, LayerLock, Lock, LockInputs, Repository, RepositoryIndex, release::Release, resolve_sysroot,
};

const KEYRING: &str = include_str!("../../defs/toolchain/keys/debian-archive.asc");

pub fn check_input(input: &[u8]) -> bool {
    dispatch_input(input, &[check_index, check_release, check_keyring, check_layer_lock])
}

fn check_index(payload: &[u8]) -> bool {
    let inputs =
        "architecture = 'arm64'\nrepositories = ['r']\nbase_packages = ['a']\npackages = ['b']\nkeep = []\nomit = []";
    let inputs: LockInputs = toml::from_str(inputs).unwrap();
    let files = vec![("Packages".into(), String::from_utf8_lossy(payload).into())];
    let index = RepositoryIndex { identifier: "r".into(), snapshot: None, is_fallback: false, files };
    let Ok(lock) = resolve_sysroot(&[index], &inputs, &[]) else { return false };
    assert!(lock.packages.is_sorted_by(|left, right| left.name < right.name));
    assert!(lock.packages.iter().any(|package| package.is_base));
    let text = lock.to_toml().unwrap();
    assert_eq!(toml::from_str::<Lock>(&text).unwrap().to_toml().unwrap(), text);
    true
}

fn check_release(payload: &[u8]) -> bool {
    let repository: Repository = toml::from_str("url = 'file:///r'\nsuite = 'one'\nkey = 'k'").unwrap();
    let Ok(release) = Release::parse(&String::from_utf8_lossy(payload), &repository) else { return false };
    let Ok(indexes) = release.list_indexes(&repository, "arm64") else { return false };
    assert!(indexes.iter().flatten().all(|file| file.path.starts_with("main/binary-")));
    release.format_snapshot().is_ok()
}

/// The payload is also parsed as a signature.
fn check_keyring(payload: &[u8]) -> bool {
    let Ok(keyring) = Keyring::parse("k".into(), payload) else { return false };
    assert!(keyring.verify_detached_signature(payload, b"unsigned").is_err());
    true
}

fn check_layer_lock(payload: &[u8]) -> bool {
    let Ok(lock) = LayerLock::parse("l", &String::from_utf8_lossy(payload)) else { return false };
    assert!(LayerLock::parse("l", &lock.to_string()).unwrap().packages == lock.packages);
    true
}

pub fn create_seeds() -> Vec<Vec<u8>> {
    let sha256 = "0".repeat(64);
    let packages = [
        "a\nVersion: 1:1.0~1-2\nDepends: c (>= 1) | d:any,\n v (= 2)",
        "b\nVersion: 1\nSource: s (2)\nBreaks: c (>> 1)",
        "c\nVersion: 2",
        "c\nVersion: 1\nProvides: v (= 2)\nPre-Depends: a",
    ];
    let format_paragraph =
        |fields| format!("Package: {fields}\nArchitecture: arm64\nFilename: pool/p.deb\nSHA256: {sha256}\n\n");
    encode_seeds([
        &packages.map(format_paragraph).concat(),
        &format!(
            "Suite: one\nDate: Wed, 01 Jan 2020 00:00:00 UTC\nSHA256:\n {sha256} 1 main/binary-arm64/Packages.xz\n"
        ),
        KEYRING,
        &format!("# Requested: a\none 20200101T000000Z\na {sha256} pool/a.deb\n"),
    ])
}
