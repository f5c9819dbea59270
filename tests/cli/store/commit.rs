use crate::support::Project;
use std::os::unix::fs::MetadataExt;

#[test]
fn outputs_are_sealed_and_identical_files_share_an_inode() {
    let project = Project::with_seed();
    project.write(
        "defs/x.sh",
        "cd $out; mkdir -p d/e; echo same | tee a d/e/b > run; chmod 6755 run; chmod 0 a d/e; ln -s a l; chmod 500 .",
    );
    project
        .write_recipe("x = derivation(name = 'x', script = read('x.sh'))\ny = files('y', {'c': 'same\\n'})")
        .run("realise t/x t/y")
        .assert_success();
    assert_eq!(
        project
            .run_shell("find result/ -printf '%P:%m:%Ts\\n' | sort | xargs")
            .assert_success()
            .stdout
            .replace(":315532800", ""),
        ":555 a:444 d/e/b:444 d/e:555 d:555 l:777 run:555\n"
    );
    let get_inode = |path| project.path(path).metadata().unwrap().ino();
    assert_eq!([get_inode("result/a"), get_inode("result/d/e/b")], [get_inode("result-2/c"); 2]);
    assert!(project.list_names("store/tmp").is_empty());
}

#[test]
fn corrupt_pool_file_is_not_reused() {
    let project = Project::new();
    project
        .write_recipe("a = files('a', {'f': 'text'})\nb = files('b', {'f': 'text'})")
        .run("realise t/a")
        .assert_success();
    project.run_shell("chmod u+w result/f; printf TEXT > result/f; chmod u-w result/f").assert_success();
    project.run("realise t/b").assert_success();
    assert_eq!(project.read("result/f"), "text");
}

#[test]
fn corrupt_directory_without_info_is_replaced() {
    let project = Project::new();
    project.write_recipe("a = files('a', {'f': 'text'})").run("realise t/a").assert_success();
    project.run_shell("rm store/info/*; chmod u+w result/f; : > result/f").assert_success();
    project.run("realise t/a").assert_success();
    assert_eq!(project.read("result/f"), "text");
}

#[test]
fn non_store_directory_and_newer_format_are_not_modified() {
    let project = Project::new();
    project.write_recipe("a = files('a')").write("store/thesis.tex", "");
    project.run("realise t/a").assert_exit(2, &["is not a store"]);
    project.run_shell("ln -s tcstore-99 store/format").assert_success();
    project.run("realise t/a").assert_exit(2, &["format version 99"]);
    assert_eq!(project.list_names("store"), ["format", "thesis.tex"]);
}

/// Recomputes the example in store-layout.md independently, then checks that tcstore writes the same bytes.
#[test]
fn worked_example_matches_the_implementation() {
    let specification = include_str!("../../../store-layout.md");
    let get_code_block = |heading: &str| {
        let remainder = specification.split_once(heading).unwrap_or_else(|| panic!("no {heading}")).1;
        remainder.split("```").nth(1).unwrap().split_once('\n').unwrap().1
    };
    let hash_text = |text: &str| blake3::hash(text.as_bytes()).to_hex().to_string();
    let manifest = get_code_block("Its manifest").replace('\n', "").replace("\\0", "\0");
    assert!(manifest.contains(&hash_text("hi\n")) && get_code_block("Its ID").contains(&hash_text(&manifest)));
    let id = format!("{}-example", &hash_text(get_code_block("Its ID"))[..40]);
    let key = hash_text(get_code_block("Its key"));

    let project = Project::new();
    let path = project.write_recipe(get_code_block("This recipe")).run("realise t/example").assert_success().stdout;
    assert_eq!(path.trim(), project.path(&format!("store/outputs/{id}")).to_str().unwrap());
    assert!(specification.contains(&id) && specification.contains(&key));
    assert_eq!(project.read(&format!("store/records/{key}.json")), get_code_block("Its record"));
    assert_eq!(project.read(&format!("store/info/{id}")).split_once('\n').unwrap().1, manifest);
}
