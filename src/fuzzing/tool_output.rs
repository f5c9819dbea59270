//! Fuzzes the parsers of build logs, `config.log` and apt's output, and the resolution of profiles and their triples.

use super::support::{assert_printable, dispatch_input, encode_input, encode_seeds};
use crate::{
    defs::Defs,
    diagnosis::excerpt::{quote_failed_check, quote_log_excerpt, select_failed_check},
    executor::config_log::parse_config_log,
    fetch::apt::{client::find_version, mirrors::parse_index_target},
};
use std::{cell::RefCell, fs};
use tempfile::TempDir;

const MAX_EXCERPT_LINES: usize = 30;
/// `Defs` caches every profile that it resolves, so it is replaced after this many.
const MAX_PROFILES_PER_FIXTURE: usize = 1000;

pub fn check_input(input: &[u8]) -> bool {
    dispatch_input(input, &[check_profile, check_build_log, check_config_log, check_apt_paragraphs, check_apt_target])
}

/// Reused between inputs, because reading the catalog takes much longer than resolving a profile.
struct ProfileFixture {
    defs: Defs,
    directory: TempDir,
    profile_count: usize,
}

impl ProfileFixture {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir(directory.path().join("targets")).unwrap();
        Self { defs: Defs::new(Some(directory.path().into())), directory, profile_count: 0 }
    }
}

fn check_profile(payload: &[u8]) -> bool {
    thread_local! {
        static FIXTURE: RefCell<ProfileFixture> = RefCell::new(ProfileFixture::new());
    }
    FIXTURE.with_borrow_mut(|fixture| {
        if fixture.profile_count == MAX_PROFILES_PER_FIXTURE {
            *fixture = ProfileFixture::new();
        }
        fixture.profile_count += 1;
        let name = format!("profile-{}", fixture.profile_count);
        let path = fixture.directory.path().join(format!("targets/{name}.toml"));
        fs::write(&path, payload).unwrap();
        let result = fixture.defs.resolve_profile(&name);
        fs::remove_file(path).unwrap();

        let Ok(profile) = result else { return false };
        // Recipes use the triple as a file name and as an unquoted shell word.
        let is_safe = |character: char| character.is_ascii_alphanumeric() || "+-._~".contains(character);
        assert!(profile.triple().contains('-') && profile.triple().chars().all(is_safe), "{}", profile.triple());
        true
    })
}

fn check_build_log(payload: &[u8]) -> bool {
    let log = String::from_utf8_lossy(payload);
    let excerpt = quote_log_excerpt(&log);
    assert!(excerpt.len() <= MAX_EXCERPT_LINES);
    assert_eq!(excerpt.is_empty(), log.trim().is_empty());
    assert_printable(&excerpt.concat());
    !excerpt.is_empty()
}

fn check_config_log(payload: &[u8]) -> bool {
    let log = String::from_utf8_lossy(payload);
    let Some(check) = parse_config_log("/build/config.log".into(), &log) else { return false };
    assert!(check.output.iter().chain([&check.error, &check.command]).all(|text| log.contains(text)));
    assert_printable(&quote_failed_check(&check).concat());
    assert!(select_failed_check(&[check], &Vec::from_iter(log.lines())).is_some());
    true
}

fn check_apt_paragraphs(payload: &[u8]) -> bool {
    let paragraphs = String::from_utf8_lossy(payload);
    let Some(version) = find_version(&paragraphs, "a_2.deb") else { return false };
    assert!(paragraphs.contains("a_2.deb") && !version.contains('\n'));
    true
}

fn check_apt_target(payload: &[u8]) -> bool {
    let line = String::from_utf8_lossy(payload);
    let is_target = parse_index_target(&line).is_some();
    assert_eq!(is_target, line.starts_with("main\t") && line.matches('\t').count() == 4);
    is_target
}

pub fn create_seeds() -> Vec<Vec<u8>> {
    let mut seeds = encode_seeds([
        "based_on = 'aarch64'\noldest_kernel = '5.10'\ncpu = 'cortex-a53'\ncflags = '-Os -g'\nlibc = 'musl'\n\
         [configure]\ngcc = ['--a', '--b']\n",
        &format!("a.c:1: \x1b[31merror:\x1b[0m b\nmake: *** Error 1 (ignored)\n{}", "line\n".repeat(13)),
        "configure:7: checking for cc\nconfigure:8: cc -c a.c >&5\ncc: not found\nconfigure:9: $? = 127\n\
         configure:10: error: no compiler\n",
        "Version: 1\nFilename: pool/a_1.deb\n\nVersion: 2\nFilename: pool/a_2.deb\n",
        "main\thttp://mirror.invalid/debian/\tstable\tDebian\tDebian",
    ]);
    for triple in ["aarch64-unknown-linux-musl", "riscv64-linux-gnu", "x86_64-w64-mingw32"] {
        seeds.push(encode_input(0, format!("triple = '{triple}'\n")));
    }
    seeds.push(encode_input(0, "triple = 'arm-linux-gnueabihf'\nisa = 'armv7-a'\nfpu = 'vfpv3-d16'\n"));
    seeds
}
