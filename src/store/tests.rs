//! Unit tests of the store's API. Behaviour that involves several processes is tested through the binary.

use super::closure::walk_closure;
use super::{
    BuildDir, BuildLockAttempt, GcPolicy, KeptStage, RepairSession, Root, RootCommand, RootOwner, StagedTree,
    StagingDirectory, Store,
};
use crate::{
    filesystem,
    model::{Hash, Key, Name, Output, OutputId, Record, TreePath},
};
use std::{
    fs::{self, FileTimes},
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::{Duration, SystemTime},
};

struct TestStore {
    store: Store,
    directory: PathBuf,
}

impl TestStore {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap().keep();
        Self { store: Store::open(&directory.join("store")).unwrap(), directory }
    }

    /// Commits an output with the one file `f`, whose content is `name`.
    fn commit_output(&self, name: &str, refs: &[&Output]) -> Output {
        commit_output(&self.store, name, refs)
    }

    fn keep_directory(&self, stage: &KeptStage, content: &str) -> PathBuf {
        let directory = self.store.create_scratch_directory().unwrap();
        fs::write(directory.join("f"), content).unwrap();
        self.store.kept_directories().keep_directory(directory, &create_kept_name(), stage).unwrap()
    }

    fn collect_garbage(&self) -> Vec<OutputId> {
        self.store.flush().unwrap();
        self.store.collector().collect_garbage(&GcPolicy::default()).unwrap().removed
    }
}

impl Drop for TestStore {
    fn drop(&mut self) {
        let _ = filesystem::remove_tree(&self.directory);
    }
}

fn commit_output(store: &Store, name: &str, refs: &[&Output]) -> Output {
    let staging = StagingDirectory::new(store).unwrap();
    let mut tree = StagedTree::default();
    tree.add_file(TreePath::new("f").unwrap(), staging.write_file(&mut name.as_bytes(), false).unwrap()).unwrap();
    let refs = refs.iter().map(|output| output.compute_id()).collect();
    store.outputs().commit_tree(name.parse().unwrap(), tree, refs, None).unwrap()
}

fn create_key(text: &str) -> Key {
    Hash::of(text.as_bytes()).to_string().parse().unwrap()
}

fn create_kept_name() -> Name {
    "libc".parse().unwrap()
}

fn create_stage(label: &str, key: &str, defs: &str) -> KeptStage {
    KeptStage { label: label.into(), key: create_key(key), defs: Some(defs.into()) }
}

fn read_content(directory: &std::path::Path) -> String {
    fs::read_to_string(directory.join("f")).unwrap()
}

#[test]
fn commit_is_valid_at_once_and_published_by_flush() {
    let fixture = TestStore::new();
    let id = fixture.commit_output("a", &[]).compute_id();
    let info_path = fixture.store.context.layout.info_path(&id);
    assert!(fixture.store.outputs().is_valid(&id));
    assert_eq!(fixture.store.outputs().read_info(&id).unwrap().output.size, 1);
    assert!(!info_path.exists());
    fixture.store.flush().unwrap();
    assert!(info_path.exists());
}

#[test]
fn only_a_use_updates_the_last_use_time() {
    let fixture = TestStore::new();
    let id = fixture.commit_output("a", &[]).compute_id();
    fixture.store.flush().unwrap();
    let info_path = fixture.store.context.layout.info_path(&id);
    let old_time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    fs::set_times(&info_path, FileTimes::new().set_modified(old_time)).unwrap();
    let read_last_use = || info_path.metadata().unwrap().modified().unwrap();

    assert!(fixture.store.outputs().acquire_for_inspection(&id).unwrap());
    assert_eq!(read_last_use(), old_time);
    assert!(fixture.store.outputs().acquire_for_use(&id).unwrap());
    assert!(read_last_use() > old_time);
}

#[test]
fn build_lock_is_released_on_drop_or_when_its_record_is_published() {
    let fixture = TestStore::new();
    let key = create_key("a");
    let try_lock = || match fixture.store.try_lock_build(&key).unwrap() {
        BuildLockAttempt::Acquired(lock) => Some(lock),
        BuildLockAttempt::HeldBy(_) => None,
    };
    let lock = try_lock().unwrap();
    assert!(try_lock().is_none());
    std::thread::spawn(|| drop(lock)).join().unwrap();

    let record = Record { key, outputs: [(Name::out(), fixture.commit_output("a", &[]))].into() };
    fixture.store.records().add_record_and_unlock(&record, try_lock().unwrap()).unwrap();
    assert!(try_lock().is_none());
    fixture.store.flush().unwrap();
    assert!(try_lock().is_some());
    assert_eq!(fixture.store.records().read_record(&key).unwrap(), Some(record));
}

#[test]
fn closure_is_breadth_first_and_visits_each_output_once() {
    let fixture = TestStore::new();
    let leaf = fixture.commit_output("leaf", &[]);
    let left = fixture.commit_output("left", &[&leaf]);
    let right = fixture.commit_output("right", &[&leaf]);
    let top = fixture.commit_output("top", &[&left, &right]);
    let mut visit_count = 0;
    let closure = walk_closure([top.compute_id()], |id| {
        visit_count += 1;
        Ok(fixture.store.outputs().read_info(id)?.output.refs)
    });
    let closure = closure.unwrap();
    assert_eq!(visit_count, 4);
    assert_eq!(closure.first(), Some(&top.compute_id()));
    assert_eq!(closure.last(), Some(&leaf.compute_id()));
}

#[test]
fn collector_keeps_rooted_closures_and_removes_referrers_first() {
    let fixture = TestStore::new();
    let shared = fixture.commit_output("shared", &[]);
    let rooted = fixture.commit_output("rooted", &[&shared]);
    let dependency = fixture.commit_output("dependency", &[&shared]);
    let referrer = fixture.commit_output("referrer", &[&dependency]);
    let root =
        Root { link: PathBuf::new(), attr: "t/x".into(), defs: None, output: rooted.compute_id(), keys: Vec::new() };
    let owner = RootOwner { command: RootCommand::Env, directory: None };
    fixture.store.gc_roots().add_internal_root(root, owner).unwrap();
    let scratch = fixture.store.create_scratch_directory().unwrap();

    assert_eq!(fixture.collect_garbage(), [referrer.compute_id(), dependency.compute_id()]);
    assert!(fixture.store.outputs().is_valid(&shared.compute_id()));
    assert!(scratch.is_dir());
}

#[test]
fn download_roots_are_not_listed_as_build_results() {
    let fixture = TestStore::new();
    let downloads = [(create_key("a"), fixture.commit_output("a", &[]).compute_id())];
    let owner = RootOwner { command: RootCommand::Fetch, directory: None };
    fixture.store.gc_roots().add_download_root("t/x", None, &downloads, owner).unwrap();
    assert_eq!(fixture.store.gc_roots().list_entries().unwrap().len(), 1);
    assert!(fixture.store.gc_roots().list_roots().unwrap().is_empty());
}

#[test]
fn kept_directories_with_one_name_are_separated_by_stage() {
    let fixture = TestStore::new();
    let arm = fixture.keep_directory(&create_stage("arm/libc", "1", "/a"), "arm");
    let mips = fixture.keep_directory(&create_stage("mips/libc", "2", "/a"), "mips");
    let other_project = fixture.keep_directory(&create_stage("arm/libc", "3", "/b"), "other project");
    assert_eq!(fixture.keep_directory(&create_stage("arm/libc", "4", "/a"), "edited"), arm);

    assert!(arm.ends_with("kept/libc"));
    assert_eq!([&arm, &mips, &other_project].map(|path| read_content(path)), ["edited", "mips", "other project"]);
    let opened = fixture.store.kept_directories().open_newest(&create_kept_name(), |stage| stage.label == "mips/libc");
    assert_eq!(opened.unwrap().unwrap().path, mips);
}

#[test]
fn kept_directory_in_use_is_neither_replaced_nor_collected() {
    let fixture = TestStore::new();
    let stage = create_stage("arm/libc", "1", "/a");
    let open_newest = || fixture.store.kept_directories().open_newest(&create_kept_name(), |_| true).unwrap();
    let first = fixture.keep_directory(&stage, "first");
    fs::set_times(first.join("stage.json"), FileTimes::new().set_modified(SystemTime::UNIX_EPOCH)).unwrap();
    let in_use = open_newest().unwrap();

    let second = fixture.keep_directory(&stage, "second");
    assert_eq!(open_newest().unwrap().path, second);
    fixture.collect_garbage();
    assert_eq!(read_content(&in_use.path), "first");
    assert!(!second.exists());

    drop(in_use);
    fixture.collect_garbage();
    assert!(open_newest().is_none());
}

#[test]
fn kept_directory_without_defs_is_found() {
    let fixture = TestStore::new();
    let path = fixture.store.root().join("kept/libc");
    fs::create_dir(&path).unwrap();
    fs::write(path.join("stage.json"), format!(r#"{{"stage":"t/libc","key":"{}"}}"#, create_key("1"))).unwrap();
    let opened = fixture.store.kept_directories().open_newest(&create_kept_name(), |stage| stage.label == "t/libc");
    assert_eq!(opened.unwrap().unwrap().path, path);
}

#[test]
fn corrupt_output_is_missing_only_within_the_repair_session() {
    let fixture = TestStore::new();
    let id = fixture.commit_output("a", &[]).compute_id();
    fixture.store.flush().unwrap();
    let directory = fixture.store.output_path(&id);
    filesystem::set_mode(&directory.join("f"), 0o644).unwrap();
    fs::write(directory.join("f"), "b").unwrap();

    let report = fixture.store.verifier().verify_store().unwrap();
    let repair = RepairSession::begin(&fixture.store, &report.corruptions).unwrap();
    assert!(fixture.store.outputs().is_valid(&id));
    assert!(!repair.store().outputs().is_valid(&id));
    repair.repair_from_duplicates().unwrap();
    assert_eq!(repair.list_corrupt_outputs(), [id].into());

    commit_output(repair.store(), "a", &[]);
    assert!(repair.list_corrupt_outputs().is_empty());
    assert_eq!(read_content(&directory), "a");
}

#[test]
fn copy_is_writable_and_detects_a_corrupt_source() {
    let fixture = TestStore::new();
    let id = fixture.commit_output("a", &[]).compute_id();
    let source = fixture.store.output_path(&id);
    let tree = StagedTree::from_stored(&source, fixture.store.outputs().read_manifest(&id).unwrap());
    tree.copy_to(&fixture.directory.join("copy")).unwrap();
    let metadata = fixture.directory.join("copy/f").metadata().unwrap();
    assert_eq!(metadata.nlink(), 1);
    assert!(!metadata.permissions().readonly());

    filesystem::set_mode(&source.join("f"), 0o644).unwrap();
    fs::write(source.join("f"), "b").unwrap();
    assert!(tree.copy_to(&fixture.directory.join("second")).unwrap_err().to_string().ends_with("is corrupt"));
}

#[test]
fn store_inside_an_output_opens_read_only() {
    let fixture = TestStore::new();
    let nested = fixture.store.root().join("outputs/fixture");
    drop(Store::open(&fixture.directory.join("nested")).unwrap());
    fs::rename(fixture.directory.join("nested"), &nested).unwrap();
    let error = Store::open(&nested).unwrap().ensure_writable().unwrap_err();
    assert!(error.to_string().contains("inside an output"));
}

#[test]
fn build_dir_round_trips_through_text() {
    for build_dir in [BuildDir::Memory, BuildDir::Disk] {
        assert_eq!(build_dir.to_string().parse(), Ok(build_dir));
    }
    assert!("ram".parse::<BuildDir>().is_err());
}
