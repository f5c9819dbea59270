use crate::support::Project;

const SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// Its `t/x` has one download under two names, and a file of the project around `defs/`.
fn create_project() -> Project {
    let project = Project::new();
    let url = format!("file://{}/download", project.root.display());
    project.write("download", "abc").write("src/f", "local").write("defs/secret", "unused").write_recipe(&format!(
        "x = merge('x', [fetch(['{url}'], '{SHA256}', name = name) for name in ['one', 'two']] + [local('../src')])"
    ));
    project
}

fn get_output_id(path: &str) -> &str {
    path.trim().rsplit('/').next().unwrap()
}

#[test]
fn an_empty_store_with_no_network_builds_the_same_from_a_bundle() {
    let project = Project::with_seed();
    // A seeded store has the seed, but not its downloads.
    project.run_in_shared_store(
        "seed",
        &format!("export seed/default --sources -o {}", project.path("seed.tar").display()),
    );
    project.run("import seed.tar").assert_success();
    project.write("src/main.c", "int main(void) { return 0; }").write("defs/seed/uname.sh", "#!/bin/sh\necho custom\n");
    project.write_stage("gcc /src/c/main.c -o $out/main; uname > $out/uname", "srcs = {'c': local('../src')}");
    let built = project.run("realise --offline t/x").assert_success().stdout;
    project.run("export t/x --sources --offline -o bundle.tar").assert_success();

    let importer = Project::new();
    std::fs::rename(project.path("bundle.tar"), importer.path("bundle.tar")).unwrap();
    drop(project);
    importer
        .run_shell("tar -xOf bundle.tar x-sources/README")
        .assert_success()
        .assert_stdout(&[get_output_id(&built), "realise --offline t/x"]);
    let without_network = "unshare --map-current-user --net bash -euc";
    let run = importer.run_shell(&format!(
        "{without_network} '$TCSTORE import bundle.tar >&2; cd x-recipes; $TCSTORE realise --offline --json t/x'"
    ));
    let rebuilt = run.assert_exit(0, &[get_output_id(&built)]).parse_json();
    assert_eq!(get_output_id(rebuilt["outputs"]["t/x"].as_str().unwrap()), get_output_id(&built));
    assert_eq!((&rebuilt["built"][0], importer.read("x-recipes/result/uname").as_str()), (&"t/x".into(), "custom\n"));
}

#[test]
fn a_bundle_has_what_evaluation_used_and_imports_from_any_format() {
    let project = create_project();
    project.run("export t/x --sources -o early").assert_exit(0, &["no expected hash"]);
    let built = project.run("realise t/x").assert_success().stdout;
    for name in ["b.tar", "b.tar.zst", "b.tar.xz", "b.tar.gz", "b"] {
        project.run(&format!("export t/x --sources -o {name}")).assert_success();
    }
    project
        .run_shell("$TCSTORE export t/x --sources -o again.tar; cmp b.tar again.tar; rm -r download src defs")
        .assert_success();
    assert_eq!(
        [project.list_names("b/recipes"), project.list_names("b/recipes/defs")],
        [&["defs", "src"][..], &["t.star"]]
    );
    for name in ["b.tar", "b.tar.zst", "b.tar.xz", "b.tar.gz", "b"] {
        let store = project.path(&format!("store-{name}")).display().to_string();
        // After the first import, the recipes directory already exists.
        let imported = project.run(&format!("import {name} --json --store {store}")).assert_success().parse_json();
        assert_eq!((&imported["downloads"], &imported["expected"]), (&2.into(), &get_output_id(&built).into()));
        let rebuild =
            format!("cd x-recipes; export TCSTORE_STORE={store}; $TCSTORE realise --offline t/x; $TCSTORE verify");
        project.run_shell(&rebuild).assert_success().assert_stdout(&[get_output_id(&built)]);
    }
    project
        .write("x-recipes/recipes/src/f", "custom")
        .run("import b")
        .assert_exit(2, &["not an empty directory", "-o"]);
    assert_eq!(project.read("x-recipes/recipes/src/f"), "custom");
}

/// Recomputes the digest of the bundle `b`, as any bundle author can.
const UPDATE_DIGEST: &str =
    "mv b/bundle.json index; sed \"/digest/s/[0-9a-f]\\{64\\}/$($TCSTORE hash b)/\" index > b/bundle.json";

#[test]
fn the_bundles_definitions_replace_the_embedded_ones() {
    let project = Project::new();
    project
        .write_recipe("x = files('x', {'f': read('@tcstore//seed/uname.sh')})")
        .run("export t/x --sources -o b")
        .assert_success();
    project.write("b/builtin/seed/uname.sh", "of another version").run_shell(UPDATE_DIGEST).assert_success();
    project
        .run_shell("$TCSTORE import b -o 'old recipes'; cd old*; $TCSTORE realise t/x")
        .assert_exit(0, &["old recipes' &&"]);
    assert_eq!(project.read("old recipes/result/f"), "of another version");
}

#[test]
fn a_modified_bundle_is_rejected_and_leaves_no_files() {
    let project = create_project();
    project.run_shell("$TCSTORE realise t/x; $TCSTORE export t/x --sources -o valid").assert_success();
    let with_updated_digest = |change: &str| format!("{change}; {UPDATE_DIGEST}");
    for (change, message) in [
        (with_updated_digest("printf abd | tee b/downloads/*/two"), "SHA-256 mismatch for two"),
        (with_updated_digest("cp -r store/records b"), "`records` does not belong"),
        (with_updated_digest("echo 'store = \"recipes\"' > b/tcstore.toml"), "`tcstore.toml` does not belong"),
        (with_updated_digest("ln -s ../../download b/downloads/link"), "does not belong"),
        (with_updated_digest("touch b/downloads/misplaced"), "does not have the form"),
        (with_updated_digest("rm -r b/recipes/defs; ln -s ../../defs b/recipes/defs"), "no directory"),
        ("sed -i 's|recipes/defs|../defs|' b/bundle.json".into(), "escapes the root"),
        ("sed -i 's|\"name\": \"x|\"name\": \"../x|' b/bundle.json".into(), "not a valid name"),
        ("sed -i 's|\"format\": 1|\"format\": 2|' b/bundle.json".into(), "format 2"),
        ("echo >> b/recipes/defs/t.star".into(), "missing, added or changed"),
        ("rm b/downloads/*/one".into(), "missing, added or changed"),
        ("rm b/bundle.json".into(), "no bundle.json"),
    ] {
        project.run_shell(&format!("rm -rf b; cp -r valid b; {change}; tar -cf b.tar b")).assert_success();
        for bundle in ["b", "b.tar"] {
            project.run(&format!("import {bundle} --store fresh")).assert_exit(2, &[message]);
        }
    }
    project
        .run_shell("tar -cf - valid | head -c 5000 > truncated.tar; truncate -s 2G huge; tar -Scf huge.tar huge")
        .assert_success();
    for (bundle, message) in [
        ("truncated.tar", "truncated.tar"),
        ("huge.tar", "exceeds the limit"),
        ("download", "not an archive"),
        ("none", "No such"),
    ] {
        project.run(&format!("import {bundle} --store fresh")).assert_exit(2, &[message]);
    }
    assert_eq!(project.run_shell("find fresh -mindepth 2 ! -path 'fresh/files/?'").assert_success().stdout, "");
    assert!(!project.path("x-recipes").exists());
}

#[test]
fn a_bundle_cannot_make_a_download_executable() {
    let project = create_project();
    let built =
        project.run_shell("$TCSTORE realise t/x; $TCSTORE export t/x --sources -o b >&2").assert_success().stdout;
    project
        .run_shell(&format!("chmod +x b/downloads/*/*; {UPDATE_DIGEST}; rm download; $TCSTORE import b --store fresh"))
        .assert_success();
    project
        .run("realise --offline --no-link t/x --store fresh")
        .assert_success()
        .assert_stdout(&[get_output_id(&built)]);
}
