use crate::support::Project;
use std::io::Write;
use tar::EntryType::{self, Directory, Fifo, GNULongName, Link, Regular, Symlink, XGlobalHeader, XHeader};

const APPLE_DOUBLE: &str = "\0\x05\x16\x07\0\x02\0\0Mac OS X        \0\0";
const END_MARKER: [u8; 1024] = [0; 1024];

/// Sets the name fields directly, because the `tar` crate rejects names that leave the root.
fn encode_header(kind: EntryType, name: &str, link_name: &str, size: usize) -> Vec<u8> {
    let mut header = tar::Header::new_ustar();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..link_name.len()].copy_from_slice(link_name.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(if name.ends_with("run") || name.ends_with('/') { 0o4755 } else { 0o600 });
    header.set_size(size as u64);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn pad_to_block(data: &str) -> Vec<u8> {
    let mut padded = data.as_bytes().to_vec();
    padded.resize(data.len().next_multiple_of(512), 0);
    padded
}

/// Each entry is a type, a name, and the link target or contents. No end-of-archive marker is appended.
fn encode_entries(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let encode_entry = |&(kind, name, text): &(EntryType, &str, &str)| match kind {
        Link | Symlink => encode_header(kind, name, text, 0),
        _ => [encode_header(kind, name, "", text.len()), pad_to_block(text)].concat(),
    };
    entries.iter().flat_map(encode_entry).collect()
}

fn create_tar(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    [encode_entries(entries), END_MARKER.to_vec()].concat()
}

fn encode_pax_records(records: &[&str]) -> String {
    let encode_record = |record: &&str| {
        let mut candidates = (record.len()..).map(|length| (length, format!("{length} {record}\n")));
        candidates.find(|(length, encoded)| encoded.len() == *length).unwrap().1
    };
    records.iter().map(encode_record).collect()
}

/// Creates an archive of one file, `f`, preceded by an extended header.
fn create_pax_tar(records: &[&str], contents: &str) -> Vec<u8> {
    create_tar(&[(XHeader, "pax", &encode_pax_records(records)), (Regular, "f", contents)])
}

fn compress_gzip(data: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

fn compress_bzip2(data: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

fn define_unpack<'a>(project: &'a Project, archive: &[u8], arguments: &str) -> &'a Project {
    project.write("defs/archive", archive).write_recipe(&format!("x = unpack(local('archive'), {arguments})"))
}

fn list_unpacked(project: &Project, archive: &[u8], arguments: &str) -> String {
    define_unpack(project, archive, arguments).run("realise t/x").assert_success();
    let script = "cd result; find . -mindepth 1 -printf '%P:%y%m\\n' | LC_ALL=C sort | xargs";
    project.run_shell(script).assert_success().stdout.trim().to_owned()
}

/// Compares the names, types, link targets, contents and executable bits that `unpack` and GNU tar extract.
#[track_caller]
fn assert_matches_gnu_tar(project: &Project, case: &str, archive: &[u8]) {
    println!("case: {case}");
    define_unpack(project, archive, "drop = ''").run("realise t/x").assert_success();
    let script = r#"set -e
        rm -rf expected; mkdir expected; tar -xf defs/archive -C expected
        diff -r --no-dereference expected result/ >&2
        list_executables() { find "$1" -type f -perm -100 -printf '%P\n' | sort; }
        test "$(list_executables expected)" = "$(list_executables result/)""#;
    project.run_shell(script).assert_success();
}

#[test]
fn every_compression_gives_the_same_tree() {
    let plain = create_tar(&[
        (Directory, "./top/", ""),
        (Regular, "top/run", "x"),
        (Link, "top/d/hard", "top/run"),
        (Symlink, "top/soft", "d"),
    ]);
    let xz = liblzma::encode_all(&plain[..], 0).unwrap();
    let zstd = zstd::encode_all(&plain[..], 1).unwrap();
    let mut deb = ar::Builder::new(Vec::new());
    for (name, contents) in [("debian-binary", &b"2.0\n"[..]), ("data.tar.xz", &xz)] {
        deb.append(&ar::Header::new(name.into(), contents.len() as u64), contents).unwrap();
    }
    let project = Project::new();
    let expected = "d/hard:f555 d:d555 run:f555 soft:l777";
    for archive in [&plain, &compress_gzip(&plain), &compress_bzip2(&plain), &xz, &zstd] {
        assert_eq!(list_unpacked(&project, archive, ""), expected);
    }
    assert_eq!(list_unpacked(&project, &deb.into_inner().unwrap(), "drop = 'top'"), expected);
    let outer = create_tar(&[(Regular, "w/other", ""), (Regular, "w/inner.tar", str::from_utf8(&plain).unwrap())]);
    assert_eq!(list_unpacked(&project, &outer, "member = 'inner.tar'"), expected);
}

#[test]
fn every_format_that_gnu_tar_writes_is_unpacked_identically() {
    let project = Project::new();
    let script = r#"set -e
        mkdir -p source/{short/empty,long}; cd source/short
        echo text > file; echo program > run; chmod +x run; ln file hard; ln -s file soft; ln -P soft hard-soft
        truncate -s 64K only-hole ends-in-data; echo end >> ends-in-data
        # Enough regions for extension blocks in the old GNU format, and for a second block of the 1.0 map.
        for index in $(seq 0 60); do echo $index | dd of=regions bs=16K seek=$index status=none; done
        truncate -s 1M regions
        cd ../long; name=$(printf 'n%.0s' $(seq 90)); mkdir $name; echo split > $name/$name
        cd ..; mkdir longer; cd longer
        echo newline > "$name"$'\n'"$name"; echo latin1 > $name$name$'\xe9'; ln -s $name$name/../x link
        cp --sparse=always ../short/regions $name$name; ln $name$name z$name$name"#;
    project.run_shell(script).assert_success();
    for arguments in [
        "--format=v7 short",
        "--format=ustar short long",
        "--format=oldgnu --sparse --hole-detection=raw .",
        "--format=gnu --sparse --hole-detection=raw .",
        "--format=gnu --label=/label .",
        "--format=gnu --listed-incremental=../gnu.snapshot .",
        "--format=gnu short short",
        "--format=posix --sparse-version=0.0 --hole-detection=raw .",
        "--format=posix --sparse-version=0.1 --hole-detection=raw .",
        "--format=posix --sparse-version=1.0 --hole-detection=raw .",
        "--format=posix --label=label --pax-option=comment=global .",
        "--format=posix --listed-incremental=../posix.snapshot .",
    ] {
        project.run_shell(&format!("cd source; tar -cf ../generated.tar {arguments}")).assert_success();
        assert_matches_gnu_tar(&project, arguments, &std::fs::read(project.path("generated.tar")).unwrap());
    }
}

#[test]
fn unusual_archives_are_unpacked_as_by_gnu_tar() {
    let project = Project::new();
    let first = encode_entries(&[(Regular, "first", "1")]);
    let second = create_tar(&[(Regular, "second", "2")]);
    let pax_size = encode_entries(&[(XHeader, "pax", &encode_pax_records(&["comment=a\nb", "size=4"]))]);
    let pax_names = encode_pax_records(&["path=from-pax", "linkpath=target\nfrom-pax"]);
    let cases = [
        ("old directory", create_tar(&[(Regular, "d/", ""), (Regular, "d/f", "x"), (Regular, "empty/", "")])),
        ("directory with a size", [encode_header(Directory, "d/", "", 512), second.clone()].concat()),
        ("hard link with a size", [first.clone(), encode_header(Link, "h", "first", 1), second.clone()].concat()),
        ("pax size", [pax_size, encode_header(Regular, "f", "", 0), pad_to_block("text"), second.clone()].concat()),
        ("repeated pax path", create_pax_tar(&["path=earlier", "path=later"], "x")),
        ("pax record inside a value", create_pax_tar(&["comment=\n14 path=wrong\n"], "x")),
        (
            "pax over long name",
            create_tar(&[(GNULongName, "@", "long"), (XHeader, "p", &pax_names), (Symlink, "l", "t")]),
        ),
        ("name like a magic number", create_tar(&[(Regular, "BZh9", "x")])),
        ("no end marker", first.clone()),
        ("concatenated archives", [first.clone(), END_MARKER.to_vec(), second.clone()].concat()),
        ("concatenated gzip", [compress_gzip(&first), compress_gzip(&second), vec![0; 700]].concat()),
        ("concatenated bzip2", [compress_bzip2(&first), compress_bzip2(&second), vec![0; 700]].concat()),
        ("replaced link target", create_tar(&[(Regular, "f", "old"), (Link, "h", "f"), (Regular, "f", "new")])),
        ("file to directory", create_tar(&[(Regular, "a", ""), (Directory, "a/", ""), (Regular, "a/f", "x")])),
        ("directory to file", create_tar(&[(Directory, "a/", ""), (Regular, "a", "x")])),
        ("symlink to file", create_tar(&[(Regular, "f", "1"), (Symlink, "a", "f"), (Regular, "a", "2")])),
    ];
    for (case, archive) in cases {
        assert_matches_gnu_tar(&project, case, &archive);
    }
}

#[test]
fn only_a_single_top_directory_is_dropped() {
    let project = Project::new();
    let list_entries = |entries: &[_], arguments| list_unpacked(&project, &create_tar(entries), arguments);
    assert_eq!(list_entries(&[(Regular, "a/f", ""), (Regular, "g", "")], ""), "a/f:f444 a:d555 g:f444");
    assert_eq!(list_entries(&[(Regular, "f", "")], ""), "f:f444");
    assert_eq!(list_entries(&[(Regular, "top/", ""), (Regular, "top/f", "")], ""), "f:f444");

    let from_macos = [
        (Regular, "./._.", APPLE_DOUBLE),
        (Regular, "./._top", APPLE_DOUBLE),
        (Regular, "./top/._f", APPLE_DOUBLE),
        (Regular, "./top/f", ""),
    ];
    assert_eq!(list_entries(&from_macos, ""), "._f:f444 f:f444");
    assert_eq!(list_entries(&from_macos, "only = ['f']"), "f:f444");
    assert_eq!(list_entries(&[(Regular, "._a", "text"), (Regular, "a/f", "")], ""), "._a:f444 a/f:f444 a:d555");
    assert_eq!(list_entries(&[(Regular, "._b", APPLE_DOUBLE), (Regular, "a/f", "")], ""), "._b:f444 a/f:f444 a:d555");
}

#[test]
fn filters_select_entries() {
    let project = Project::new();
    let archive = create_tar(&[
        (Regular, "t/a/f.c", ""),
        (Regular, "t/a/deep/g.c", ""),
        (Regular, "t/a/h", ""),
        (Regular, "t/b/f.c", ""),
    ]);
    assert_eq!(
        list_unpacked(&project, &archive, "only = ['a'], exclude = ['*/*.c']"),
        "a/deep/g.c:f444 a/deep:d555 a/h:f444 a:d555"
    );
    let flat = create_tar(&[(Regular, "a/f", ""), (Regular, "g", "")]);
    define_unpack(&project, &flat, "only = ['g']").run("realise t/x").assert_exit(1, &["no single top directory"]);
    assert_eq!(list_unpacked(&project, &flat, "only = ['g'], drop = ''"), "g:f444");
}

#[track_caller]
fn assert_rejected(project: &Project, archive: &[u8], expected_error: &str) {
    let project = define_unpack(project, archive, "name = 'bad'");
    project.run("realise t/x").assert_exit(1, &["cannot unpack archive", expected_error]);
    assert!(!project.list_names("store/outputs").iter().any(|name| name.ends_with("-bad")));
}

#[test]
fn entries_that_leave_the_root_are_rejected() {
    let project = Project::new();
    let outside = project.write("outside/file", "text").path("outside");
    let symlink = (Symlink, "link", "../../../../outside");
    for (entries, expected_error) in [
        (&[(Regular, "a/../../escaped", "")][..], "a/../../escaped"),
        (&[(Regular, "/escaped", "")], "/escaped"),
        (&[symlink, (Regular, "link/escaped", "")], "not a directory"),
        (&[symlink, (Regular, "link/escaped", ""), (Directory, "link/", "")], "not a directory"),
        (&[(Link, "hard", "../../../../outside/file")], "invalid hard link `hard`"),
        (&[symlink, (Link, "hard", "link/file")], "hard link to `link/file`"),
    ] {
        assert_rejected(&project, &create_tar(entries), expected_error);
    }
    assert_eq!(outside.read_dir().unwrap().count(), 1);
}

#[test]
fn corrupt_and_unsupported_archives_are_rejected_with_the_cause() {
    let project = Project::new();
    let valid = create_tar(&[(Regular, "f", "longer than eight bytes"), (Regular, "g", "")]);
    let flip_bit = |mut archive: Vec<u8>, offset: usize| {
        archive[offset] ^= 1;
        archive
    };
    // The padding keeps the gzip trailer out of the buffer that contains the end-of-archive marker.
    let gzip = compress_gzip(&[valid.clone(), vec![0; 1 << 20]].concat());
    let create_sparse_tar = |map: &str, size: u64, data| {
        create_pax_tar(&[&format!("GNU.sparse.size={size}"), &format!("GNU.sparse.map={map}")], data)
    };
    let global_path = encode_pax_records(&["path=g"]);
    for (archive, expected_error) in [
        (b"<html>Not found</html>".to_vec(), "not an archive"),
        (valid[..520].to_vec(), "truncated inside `f`"),
        (valid[..600].to_vec(), "truncated inside a member"),
        (valid[..1100].to_vec(), "truncated inside a header"),
        (create_tar(&[(GNULongName, "@", "name")]), "truncated after an extension header"),
        (flip_bit(valid.clone(), 1024), "checksum mismatch"),
        (flip_bit(gzip.clone(), gzip.len() - 8), "compressed stream is corrupt or truncated"),
        (gzip[..gzip.len() - 4].to_vec(), "compressed stream is corrupt or truncated"),
        (create_tar(&[(Fifo, "pipe", "")]), "device or FIFO"),
        (create_tar(&[(Regular, ".", "x")]), "root entry is not a directory"),
        (create_tar(&[(Directory, "d/", ""), (Link, "hard", "d")]), "its target `d` is a directory"),
        (create_tar(&[(Regular, "d/f", ""), (Regular, "d", "")]), "not a directory"),
        (create_tar(&[(EntryType::new(b'M'), "f", "x")]), "multi-volume"),
        (create_tar(&[(EntryType::new(b'Z'), "f", "x")]), "unsupported tar entry type `Z`"),
        (create_tar(&[(XHeader, "pax", "99 path=g\n"), (Regular, "f", "")]), "malformed pax"),
        (create_tar(&[(XGlobalHeader, "pax", &global_path), (Regular, "f", "")]), "`path` in a global pax header"),
        (create_pax_tar(&["GNU.sparse.major=2"], ""), "unsupported sparse format"),
        (create_sparse_tar("9,0,1,0", 9, ""), "overlaps or precedes"),
        (create_sparse_tar("0,1,8,1", 9, "xy"), "block boundary"),
        (create_sparse_tar("0,1", 9, "x"), "covers 1 bytes, expected 9"),
        (create_sparse_tar("7,2", 9, "x"), "its map lists 2"),
        (create_sparse_tar("1099511627776,0", 1 << 40, ""), "limit of 16 GiB"),
    ] {
        assert_rejected(&project, &archive, expected_error);
    }
}
