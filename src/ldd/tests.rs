use super::{abi::Abi, cache::LoaderCache, resolve::resolve_dependencies};
use object::elf;
use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed, TestRunner},
};
use std::{cell::Cell, path::Path, process::Command};
use tempfile::TempDir;

/// Creates a sysroot with one program for each loader, and a cache from the host's ldconfig in each of its formats.
fn create_sysroot() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    let script = r#"
        mkdir etc lib opt
        link_object() { cc -xc - -xnone -s -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro "$@"; }
        echo 'GLIBC_2.5 { f; };' > map
        echo 'void f(void) {}' | link_object -shared -Wl,-soname,libf.so.1,--version-script=map -o opt/libf.so.1
        for loader in ld-linux.so.2 ld-musl-x.so.1; do
          echo 'char directories[] = "/lib/\0/usr/lib/";' | link_object -shared -o lib/$loader
          echo 'void f(void); void _start(void) { f(); }' |
            link_object opt/libf.so.1 -Wl,-rpath,'$ORIGIN/none',--dynamic-linker=/lib/$loader -o "for-${loader%%.*}"
        done
        echo /opt | tee etc/ld.so.conf > etc/ld-musl-x.path
        for format in old compat new; do /sbin/ldconfig -r . -X -i -c $format -C /etc/$format; done
        cp etc/compat etc/ld.so.cache"#;
    assert!(Command::new("bash").args(["-euc", script]).current_dir(&root).status().unwrap().success());
    root
}

#[test]
fn each_cache_format_is_parsed_only_for_its_machine_and_byte_order() {
    let root = create_sysroot();
    let abi = Abi { machine: elf::EM_X86_64, is_64_bit: true, ..Abi::default() };
    for format in ["old", "compat", "new"] {
        let parse_cache = |abi| LoaderCache::parse(fs_err::read(root.path().join("etc").join(format)).unwrap(), &abi);
        let name = "libf.so.1".as_ref();
        assert_eq!(parse_cache(abi).unwrap().find_library(name), Some(Path::new("/opt/libf.so.1")), "{format}");
        assert_eq!(parse_cache(Abi { machine: elf::EM_AARCH64, ..abi }).unwrap().find_library(name), None, "{format}");
        assert!(parse_cache(Abi { is_big_endian: true, ..abi }).is_err(), "{format}");
    }
}

#[test]
fn corrupt_files_never_panic() {
    let root = create_sysroot();
    let programs = ["for-ld-linux", "for-ld-musl-x"];
    let is_complete = |program| {
        resolve_dependencies(&root.path().join(program), root.path(), "".as_ref())
            .is_ok_and(|report| report.is_complete())
    };
    assert!(programs.into_iter().all(is_complete));
    let targets = prop::sample::select(vec![
        (programs[0], programs[0]),
        (programs[0], "opt/libf.so.1"),
        (programs[0], "lib/ld-linux.so.2"),
        (programs[0], "etc/ld.so.cache"),
        (programs[1], programs[1]),
        (programs[1], "opt/libf.so.1"),
    ]);
    let value = prop_oneof![Just(0), Just(0xff), Just(b'$'), any::<u8>()];
    let edits = prop::collection::vec((any::<Index>(), 1..9usize, value), 1..6);
    let cases = (targets, edits, prop::option::weighted(0.1, any::<Index>()));
    let config = Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let detected_count = Cell::new(0);
    let result = TestRunner::new(config).run(&cases, |((program, target_file), edits, truncation)| {
        let path = root.path().join(target_file);
        let original = fs_err::read(&path).unwrap();
        let mut corrupted = original.clone();
        for (start, length, value) in edits {
            corrupted.iter_mut().skip(start.index(original.len())).take(length).for_each(|byte| *byte = value);
        }
        corrupted.truncate(truncation.map_or(original.len(), |truncation| truncation.index(original.len())));
        fs_err::write(&path, corrupted).unwrap();
        detected_count.set(detected_count.get() + usize::from(!is_complete(program)));
        fs_err::write(&path, original).unwrap();
        Ok(())
    });
    result.unwrap();
    assert!(
        (100..900).contains(&detected_count.get()),
        "the corruption was detected in {} cases",
        detected_count.get()
    );
}
