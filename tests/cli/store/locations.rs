//! The store works at any path and on any Linux file system.

use crate::support::{Project, Run};

/// Builds, collects, corrupts and repairs, in the store that the environment selects.
const LIFECYCLE_SCRIPT: &str = r#"
    "$TCSTORE" realise t/x
    "$TCSTORE" realise --no-link t/unrooted
    "$TCSTORE" gc | grep ': 1 output and'
    chmod u+w result/f
    echo TEXT > result/f
    "$TCSTORE" verify && exit 1
    "$TCSTORE" verify --repair
    test "$(cat result/f)" = text"#;

const IN_MOUNT_NAMESPACE: &[&str] = &["unshare", "-Urm"];

fn create_project() -> Project {
    let project = Project::with_bash_seed();
    project.write_recipe(
        "_source = files('s', {'d/f': 'text'})\n\
         x = merge('x', [derivation(name = 'a', srcs = {'s': _source}, script = 'echo $(</src/s/d/f) > $out/f')])\n\
         unrooted = files('unrooted', {'d/f': 'unrooted'})",
    );
    project
}

/// Runs the concatenation of `scripts` in bash, under the command `wrapper`.
fn run_scripts(project: &Project, wrapper: &[&str], scripts: &[&str]) {
    let mut command = project.create_command("env");
    command.args(wrapper).args(["bash", "-euc", &scripts.join("\n")]);
    Run::capture(command).assert_success();
}

#[test]
fn store_path_may_have_spaces_accents_and_symlinks() {
    let setup = "mkdir 'mon dépôt'; ln -s 'mon dépôt' link; export TCSTORE_STORE=\"link/l'été à deux\"";
    run_scripts(&create_project(), &[], &[setup, LIFECYCLE_SCRIPT]);
}

#[test]
fn store_works_on_tmpfs() {
    run_scripts(&create_project(), IN_MOUNT_NAMESPACE, &["mkdir store; mount -t tmpfs none store", LIFECYCLE_SCRIPT]);
}

#[test]
fn store_works_without_renameat2_flags() {
    let project = create_project();
    let injector = project.compile_fault_injector();
    let crash_recovery = r#"
        # An intact directory without an info file is reused, and a corrupt one is replaced.
        rm store/info/*-x
        "$TCSTORE" realise t/x
        rm store/info/*-x
        chmod u+w result/
        touch result/extra
        "$TCSTORE" realise t/x
        "$TCSTORE" verify
        test -z "$(ls store/tmp)""#;
    run_scripts(&project, &[injector.to_str().unwrap(), "no-rename-flags"], &[LIFECYCLE_SCRIPT, crash_recovery]);
}

#[test]
fn moved_store_keeps_its_roots_and_rebuilds_nothing() {
    let after_move = r#"
        mv store moved
        export TCSTORE_STORE=moved
        "$TCSTORE" gc | grep ': 0 outputs and'
        "$TCSTORE" verify
        "$TCSTORE" realise --json t/x | grep -F '"built": []'
        test "$(cat result/f)" = text"#;
    run_scripts(&create_project(), &[], &[LIFECYCLE_SCRIPT, after_move]);
}

/// The store is in the lower layer, as in a container whose image includes one.
#[test]
#[ignore = "needs root"]
fn root_store_works_on_overlayfs() {
    let setup = "mkdir layers; mount -t tmpfs none layers; mkdir layers/{lower,upper,work} store\n\
                 $TCSTORE --store layers/lower realise --no-link $ATTRS\n\
                 mount -t overlay none -o userxattr,lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work store";
    for attrs in ["t/unrooted", "t/unrooted t/x"] {
        run_scripts(&create_project(), IN_MOUNT_NAMESPACE, &[&setup.replace("$ATTRS", attrs), LIFECYCLE_SCRIPT]);
    }
}

/// Returns the detail of the store check from `doctor --json`. The tests pass `--defs missing`, which skips the slow
/// evaluation of all definitions.
fn get_store_check(run: &Run) -> String {
    let checks = run.parse_json();
    let check = checks.as_array().unwrap().iter().find(|check| check["check"] == "store").unwrap();
    check["detail"].as_str().unwrap().to_owned()
}

#[test]
fn doctor_makes_a_commit_and_removes_it() {
    let project = Project::new();
    assert!(get_store_check(&project.run("doctor --json --defs missing")).contains(" free"));
    assert_eq!(project.run_shell("find store -mindepth 2 ! -path 'store/files/?'").assert_success().stdout, "");

    // A rename into `outputs/` now crosses file systems, which only a real commit detects.
    let run = project
        .run_shell("unshare -Urm sh -c 'mount -t tmpfs none store/outputs && $TCSTORE doctor --json --defs missing'");
    assert!(get_store_check(&run).starts_with("a test commit"));
}
