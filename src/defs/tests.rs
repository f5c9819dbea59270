use super::{Defs, overlay::normalise_path};
use crate::model::{Kind, Literal, secret::SECRET_KEY_PREFIX};
use std::{fs, os::unix::fs::symlink};
use tempfile::TempDir;

/// A temporary directory with a `defs/`.
struct Fixture(TempDir);

impl Fixture {
    fn new(files: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        for (path, content) in files {
            let path = directory.path().join("defs").join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        Self(directory)
    }

    fn open_defs(&self) -> Defs {
        Defs::new(Some(self.0.path().join("defs")))
    }

    fn get_lookup_error(&self, attr: &str) -> String {
        format!("{:#}", self.open_defs().resolve_attribute(attr).unwrap_err())
    }
}

/// Returns the paths and contents of the regular files of a `files` stage.
fn list_stage_files(defs: &Defs, attr: &str) -> Vec<(String, String)> {
    let input = defs.resolve_attribute(attr).unwrap();
    let Kind::Files { entries, .. } = &defs.graph()[input.stage].kind else { panic!("{attr} is not a `files` stage") };
    let files = entries.iter().filter_map(|(path, literal)| match literal {
        Literal::File { bytes, .. } => Some((path.to_string(), String::from_utf8_lossy(bytes).into_owned())),
        Literal::Link(_) => None,
    });
    files.collect()
}

#[test]
fn normalisation_keeps_only_leading_parent_components() {
    for (path, expected) in [("a/./b//c", "a/b/c"), ("a/../b", "b"), ("a/../../../b/..", "../.."), ("/", "")] {
        assert_eq!(normalise_path(path), expected);
    }
}

#[test]
fn nested_stages_get_attributes_and_equal_stages_are_shared() {
    let recipe = "_private = files('a')\nx = struct(a = _private, table = {'b': files('a'), 1: files('c')})";
    let fixture = Fixture::new(&[("t.star", recipe)]);
    let defs = fixture.open_defs();
    assert_eq!(defs.list_attributes("t/").unwrap().attrs, ["t/x/a", "t/x/table/b"]);
    assert_eq!(defs.resolve_attribute("t/x/a").unwrap(), defs.resolve_attribute("t/x/table/b").unwrap());
}

#[test]
fn inputs_contain_only_the_files_that_evaluation_used() {
    let fixture =
        Fixture::new(&[("t.star", "x = files('x', {'f': read('sub/../a')})"), ("a", ""), ("unused.star", "(")]);
    let defs = fixture.open_defs();
    defs.resolve_attribute("t/x").unwrap();
    assert_eq!(Vec::from_iter(defs.collect_inputs().unwrap().user_paths), ["a", "t.star"]);
}

#[test]
fn local_overlays_a_builtin_directory_file_by_file() {
    let recipe = "x = local('shared', exclude = ['excluded'])\nbuiltin = local('@tcstore//shared')";
    let fixture = Fixture::new(&[
        ("t.star", recipe),
        ("../.gitignore", "ignored*"),
        ("shared/replaced", "user"),
        ("shared/added", "user"),
        ("shared/ignored-override", "user"),
        ("shared/ignored-addition", "user"),
        ("../builtin/shared/replaced", "builtin"),
        ("../builtin/shared/sub/kept", "builtin"),
        ("../builtin/shared/ignored-override", "builtin"),
        ("../builtin/shared/excluded", "builtin"),
    ]);
    let open_defs = || fixture.open_defs().with_builtin(Some(&fixture.0.path().join("builtin"))).unwrap();
    let expected = [("added", "user"), ("ignored-override", "user"), ("replaced", "user"), ("sub/kept", "builtin")];
    assert_eq!(list_stage_files(&open_defs(), "t/x"), expected.map(|(path, text)| (path.into(), text.into())));
    assert_eq!(list_stage_files(&open_defs(), "t/builtin").len(), 4);

    symlink("missing", fixture.0.path().join("defs/shared/sub")).unwrap();
    assert!(open_defs().resolve_attribute("t/x").unwrap_err().to_string().contains("shared/sub is a dangling symlink"));
}

#[test]
fn a_symlink_loop_does_not_fall_back_to_the_builtin_file() {
    let fixture = Fixture::new(&[("t.star", "load('lib.star', 'cross')")]);
    symlink("lib.star", fixture.0.path().join("defs/lib.star")).unwrap();
    assert!(fixture.get_lookup_error("t/x").contains("defs/lib.star: Too many levels of symbolic links"));
}

#[test]
fn stored_strings_must_not_contain_secrets() {
    let key = format!("'{SECRET_KEY_PREFIX}k:' + 'A' * 43 + '='");
    for (value, expected) in [(key.as_str(), "a secret key"), ("'https://me:pw' + '@host'", "a URL with a password")] {
        for call in [
            "derivation(name = 'x', script = VALUE)",
            "derivation(name = 'x', script = '', env = {'A': VALUE})",
            "files('x', {'f': VALUE})",
            "files('x', programs = {'f': VALUE})",
            "files('x', links = {'f': VALUE})",
        ] {
            let error = Fixture::new(&[("t.star", &call.replace("VALUE", value))]).get_lookup_error("t/x");
            assert!(error.contains(expected) && error.contains("t.star:1"), "{error}");
        }
    }
}
