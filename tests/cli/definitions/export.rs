use crate::support::{Project, interrupt::Fault};
use serde_json::{Value, json};

const SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const TOOL_RECIPE: &str = "
notice = json.encode({'name': 'zlib', 'version': '1.3', 'license': 'Zlib OR MIT', 'url': 'https://zlib.example/z.tgz', 'sha256': 'SHA256'})
part = files('part', {'a': 'same', 'd/' + 'n' * 200: 'same', 'share/tcstore/components/zlib.json': notice},
    programs = {'bin/tool': '#!/bin/sh\\necho ran'}, links = {'link': './d//..//a'})
x = merge('Tool_1', [part])
plain = files('plain', {'f': 'text'})";

fn create_tool_project() -> Project {
    let project = Project::new();
    project.write_recipe(&TOOL_RECIPE.replace("SHA256", SHA256));
    project
}

fn read_json(project: &Project, path: &str) -> Value {
    serde_json::from_str(&project.read(path)).unwrap()
}

#[test]
fn every_archive_has_the_same_content_as_the_directory() {
    let project = create_tool_project();
    let exported = project.run("export t/x -o directory-1.2 --json").assert_success().parse_json();
    assert_eq!(exported["path"], project.path("directory-1.2").to_str().unwrap());
    let digest = project.run("hash directory-1.2").assert_success().stdout;
    let decompress_zstd = |path| zstd::decode_all(&std::fs::read(project.path(path)).unwrap()[..]).unwrap();
    project
        .run_shell("for suffix in tar tar.gz tar.xz tar.zst; do $TCSTORE export t/x -o x.$suffix; done")
        .assert_success();
    project.run_shell("gzip -dc x.tar.gz | cmp - x.tar; xz -dc x.tar.xz | cmp - x.tar").assert_success();
    assert!(decompress_zstd("x.tar.zst") == std::fs::read(project.path("x.tar")).unwrap());
    project
        .run_shell("$TCSTORE export t/x --format tar.xz -o misnamed.zip; cmp misnamed.zip x.tar.xz")
        .assert_success();

    project
        .run_shell("mkdir out; tar -C out -xf x.tar; out/Tool_1/bin/tool; test out/Tool_1/a -ef out/Tool_1/d/n*")
        .assert_success();
    assert_eq!(project.list_names("out"), ["Tool_1"]);
    assert_eq!(project.run("hash out/Tool_1").assert_success().stdout, digest);
    project.run_shell("rm directory-1.2/share/tcstore/sbom.cdx.json; $TCSTORE realise t/x").assert_success();
    assert_eq!(
        project.run("hash directory-1.2").assert_success().stdout,
        project.run("hash result/").assert_success().stdout
    );
}

#[test]
fn an_exported_directory_is_writable_and_shares_no_inodes() {
    let project = create_tool_project();
    project.run_shell("mkdir out; $TCSTORE export t/x -o out/").assert_success();
    assert_eq!(project.run_shell("find out ! -type l ! -perm -u+w -o -type f -links +1").assert_success().stdout, "");
    project.write("out/a", "changed").run("verify").assert_success();
    assert_eq!(project.run_shell("cat out/d/n*").assert_success().stdout, "same");
}

#[test]
fn the_bytes_depend_on_neither_cores_nor_store_nor_umask() {
    let project = Project::new();
    // The input spans several chunks for gzip and xz at their lowest levels, and several jobs for zstd.
    project
        .write_recipe("x = local('big')")
        .run_shell("mkdir defs/big; seq 400000 > defs/big/n; head -c 300K /dev/urandom > defs/big/r")
        .assert_success();
    for (suffix, level) in [("tar.zst", 1), ("tar.xz", 0), ("tar.gz", 1), ("oci.tar", 1)] {
        let export = format!("$TCSTORE export t/x --level {level}");
        let one_core = "taskset -c $(grep -oP 'Cpus_allowed_list:\\s*\\K\\d+' /proc/self/status)";
        project.run_shell(&format!("RAYON_NUM_THREADS=5 {export} -o one.{suffix}; umask 077; {one_core} {export} --store other -o two.{suffix}")).assert_success();
        project.run_shell(&format!("cmp one.{suffix} two.{suffix}")).assert_success();
    }
    project
        .run_shell("for suffix in gz xz; do tar -xOf one.tar.$suffix | cmp - <(cat defs/big/[nr]); done")
        .assert_success();
}

#[test]
fn references_are_included_even_when_substituted_without_sources() {
    let project = Project::with_bash_seed();
    let recipe = "
source = fetch(['file://ROOT/source'], 'SHA256')
library = derivation(name = 'library', srcs = {'s': source}, script = 'echo $(</src/s) > $out/library')
x = derivation(name = 'x', refs = [library], script = 'echo x > $out/x')
clash = derivation(name = 'clash', refs = [library], script = 'echo other > $out/library')
apart = merge('apart', [('own', clash)])";
    project
        .write("source", "abc")
        .write_recipe(&recipe.replace("SHA256", SHA256).replace("ROOT", project.root.to_str().unwrap()));
    project
        .run_shell("$TCSTORE key trust $($TCSTORE key generate k); $TCSTORE realise t/x --push cache --key k.key")
        .assert_success();
    project.run_shell("$TCSTORE export t/x -o built.tar; rm source").assert_success();
    project.run("export t/x -o fetched.tar --store client --from cache --no-build").assert_success();
    assert_eq!(
        project.run_shell("cmp built.tar fetched.tar; tar -tf fetched.tar").assert_success().stdout,
        "x\nx/library\nx/x\n"
    );

    project
        .run("export t/clash -o out")
        .assert_exit(2, &["t/clash needs t/library", "`library` occurs twice", "merge"]);
    project.run("export t/apart -o out").assert_success();
    assert_eq!([project.read("out/library"), project.read("out/own/library")], ["abc\n", "other\n"]);
}

#[test]
fn components_are_listed() {
    let project = create_tool_project();
    project.run_shell("$TCSTORE export t/x -o out; $TCSTORE export t/plain -o plain").assert_success();
    assert_eq!(project.list_names("plain"), ["f"]);
    let sbom = read_json(&project, "out/share/tcstore/sbom.cdx.json");
    let zlib = &sbom["components"][0];
    assert_eq!([&zlib["name"], &zlib["version"], &zlib["licenses"][0]["expression"]], ["zlib", "1.3", "Zlib OR MIT"]);
    assert_eq!(zlib["externalReferences"][0]["hashes"][0]["content"], SHA256);
    let root_reference = &sbom["metadata"]["component"]["bom-ref"];
    assert_eq!(sbom["dependencies"], json!([{ "ref": root_reference, "dependsOn": [zlib["bom-ref"]] }]));
    project.write_recipe(&TOOL_RECIPE.replace("SHA256", SHA256).replace("https://zlib.example/z.tgz", "NOASSERTION"));
    project.run("export t/x -o no-url").assert_success();
    assert_eq!(
        read_json(&project, "no-url/share/tcstore/sbom.cdx.json")["components"][0]["properties"][0]["value"],
        SHA256
    );
    project
        .write_recipe(TOOL_RECIPE)
        .run("export t/x -o bad")
        .assert_exit(2, &["components/zlib.json", "not a SHA-256"]);
}

#[test]
fn an_image_has_correct_digests_and_the_tool_on_its_path() {
    let project = create_tool_project();
    project.run_shell("$TCSTORE export t/x -o x.oci; $TCSTORE export t/x -o x.oci.tar").assert_success();
    project.run_shell("mkdir unpacked root; tar -C unpacked -xf x.oci.tar; diff -r unpacked x.oci").assert_success();
    let verify_blob = |descriptor: &Value| {
        let hash = descriptor["digest"].as_str().unwrap().strip_prefix("sha256:").unwrap();
        let path = format!("x.oci/blobs/sha256/{hash}");
        project.run_shell(&format!("sha256sum < {path}")).assert_success().assert_stdout(&[hash]);
        assert_eq!(descriptor["size"], project.path(&path).metadata().unwrap().len());
        path
    };
    let manifest = read_json(&project, &verify_blob(&read_json(&project, "x.oci/index.json")["manifests"][0]));
    let config = read_json(&project, &verify_blob(&manifest["config"]));
    for (index, layer) in manifest["layers"].as_array().unwrap().iter().map(verify_blob).enumerate() {
        let diff_id = &config["rootfs"]["diff_ids"][index].as_str().unwrap()[7..];
        project
            .run_shell(&format!("tar -C root -xpzf {layer}; gzip -dc < {layer} | sha256sum"))
            .assert_success()
            .assert_stdout(&[diff_id]);
    }
    let bin_directory = config["config"]["Env"][0].as_str().unwrap().split(['=', ':']).nth(1).unwrap();
    project
        .run_shell(&format!("root{bin_directory}/tool; stat -c %a root/tmp; test -d root/proc"))
        .assert_success()
        .assert_stdout(&["ran\n1777\n"]);
    assert_eq!(read_json(&project, "x.oci/manifest.json")[0]["RepoTags"][0], "localhost/tool-1:latest");
}

#[test]
fn invalid_destinations_are_rejected_and_existing_files_are_kept() {
    let project = create_tool_project();
    project
        .write("existing.tar", "existing")
        .write("full/f", "existing")
        .run_shell("ln -s existing.tar link.tar; $TCSTORE realise t/x")
        .assert_success();
    let initial_names = project.list_names(".");
    for (arguments, message) in [
        ("-o existing.tar", "--force"),
        ("-o link.tar --force", "not a regular file"),
        ("-o full --force", "not an empty directory"),
        ("-o full --force --format tar", "not a regular file"),
        ("-o existing.tar --force --format folder", "not an empty directory"),
        ("-o result/x.tar", "inside the store"),
        ("-o no/x.tar", "No such file"),
        ("-o .", "no file name"),
        ("-o x.zip", "--format"),
        ("-o x.tar.gz --level 10", "from 1 to 9"),
        ("-o x.tar --level 1", "not compressed"),
        ("-o x.oci --sources", "as an image"),
    ] {
        project.run(&format!("export t/x {arguments}")).assert_exit(2, &[message]);
    }
    assert_eq!(project.list_names("."), initial_names);
    assert_eq!([project.read("existing.tar"), project.read("full/f")], ["existing"; 2]);
    project
        .run_shell("$TCSTORE export t/x -o existing.tar --force; tar -tf existing.tar")
        .assert_success()
        .assert_stdout(&["Tool_1/bin/tool"]);
}

#[test]
fn export_and_import_do_not_write_into_another_store() {
    let project = create_tool_project();
    project
        .run_shell("$TCSTORE realise t/x --store other; $TCSTORE export t/plain --sources -o bundle.tar")
        .assert_success();
    for command in ["export t/x", "export t/x --format tar", "import bundle.tar"] {
        for path in ["other/new", "other/outputs/new", "result/new"] {
            project.run(&format!("{command} -o {path}")).assert_exit(2, &["inside the store"]);
            assert!(!project.path(path).exists());
        }
    }
}

#[test]
fn a_corrupt_output_is_not_exported() {
    let project = create_tool_project();
    project.run_shell("$TCSTORE realise t/x; chmod u+w result/a; printf SAME > result/a").assert_success();
    let initial_names = project.list_names(".");
    for name in ["out", "x.tar.zst", "x.tar.xz", "x.tar.gz", "x.oci"] {
        project.run(&format!("export t/x -o {name}")).assert_exit(1, &["verify --repair"]);
    }
    assert_eq!(project.list_names("."), initial_names);
}

#[test]
fn an_interrupted_export_is_atomic() {
    let project = create_tool_project();
    project
        .run_shell("$TCSTORE export t/plain -o complete.tar; $TCSTORE export t/plain -o complete; mkdir to")
        .assert_success();
    for fault in [Fault::Kill, Fault::FullDisk] {
        for name in ["complete.tar", "complete"] {
            let line = format!("export t/plain -o to/{name}");
            let interrupt_and_verify = |&step: &u64| {
                let was_interrupted = project.run_with_fault(fault, step, &line).is_some();
                project
                    .run_shell(&format!(
                        "test -e to/{name} || $TCSTORE {line}; diff -r {name} to/{name}; rm -r to/{name}"
                    ))
                    .assert_success();
                was_interrupted
            };
            assert!((1..).take_while(interrupt_and_verify).count() > 4);
            assert_eq!(project.list_names("to"), [""; 0]);
        }
    }
}
