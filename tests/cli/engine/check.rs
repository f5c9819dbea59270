use crate::support::Project;
use serde_json::{Value, json};

/// Each nondeterministic script also creates these deterministic files.
const STABLE_FILES: &str = "echo same > $out/stable; echo 'int stable;' | cc -c -xc - -o stable.o\n";

fn check_with_explanation(script: &str) -> (Project, Value) {
    let project = Project::with_seed();
    let stored = project.write_stage(&[STABLE_FILES, script].concat(), "").run("realise t/x").assert_success().stdout;
    let digest = project.run("hash result").assert_success().stdout;
    let run = project.run("check --explain --json t/x").assert_exit(1, &[]);
    assert!(!run.stdout.contains("stable"), "{}", run.stdout);
    assert_eq!(
        (project.run("realise t/x").assert_success().stdout, project.run("hash result").assert_success().stdout),
        (stored, digest)
    );
    (project, run.parse_json()["stages"][0].take())
}

#[track_caller]
fn assert_finding(verdict: &Value, file: &str, cause: &str, responsible: &[&str]) {
    let files = verdict["outputs"]["out"]["files"].as_array().unwrap();
    assert_eq!(files.iter().map(|file| file["path"].as_str().unwrap()).collect::<Vec<_>>(), [file]);
    assert!(files[0]["findings"].as_array().unwrap().iter().any(|finding| finding["cause"] == cause), "{verdict:#}");
    assert_eq!(verdict["responsible"], json!(responsible));
}

#[test]
fn a_timestamp_in_an_object_file_is_detected() {
    let (project, verdict) =
        check_with_explanation("echo \"char built[] = \\\"$(date '+%F %T')\\\";\" | cc -c -xc - -o $out/stamp.o");
    assert_finding(&verdict, "stamp.o", "timestamp", &["time"]);
    assert!(project.path("store/kept/x-check/out/stamp.o").exists());
}

#[test]
fn a_date_without_a_time_is_detected() {
    assert_finding(&check_with_explanation("date +%F > $out/day").1, "day", "timestamp", &["time"]);
}

#[test]
fn random_bytes_in_one_archive_member_are_detected() {
    let (_project, verdict) =
        check_with_explanation("head -c 256 /dev/urandom > noise; ar rc $out/lib.a stable.o noise");
    assert_finding(&verdict, "lib.a", "random-bytes", &["chance"]);
    assert!(verdict.to_string().contains("noise"));
}

#[test]
fn unsorted_directory_order_is_detected() {
    assert_finding(&check_with_explanation("ls -U /usr/lib > $out/list").1, "list", "line-order", &["directory-order"]);
}

#[test]
fn output_that_depends_on_the_job_count_is_detected() {
    assert_finding(
        &check_with_explanation("echo workers: $(nproc) > $out/config").1,
        "config",
        "unexplained",
        &["job-count"],
    );
}

#[test]
fn a_changed_mode_a_changed_link_and_a_missing_file_are_detected() {
    let project = Project::with_seed();
    let script =
        "cd $out; echo > mode; if ((JOBS == 1)); then chmod +x mode; echo > sometimes; fi; ln -s to-$JOBS link";
    project.write_stage(&[STABLE_FILES, script].concat(), "").run("realise -j1 t/x").assert_success();
    let run = project.run("check -j1 --json t/x").assert_exit(1, &[]);
    let files = run.parse_json()["stages"][0]["outputs"]["out"]["files"].take();
    let findings: Vec<_> =
        files.as_array().unwrap().iter().map(|file| json!([file["path"], file["findings"][0]["cause"]])).collect();
    assert_eq!(json!(findings), json!([["link", "link-target"], ["mode", "mode"], ["sometimes", "missing"]]));
}

#[test]
fn the_build_directories_file_system_is_varied() {
    let project = Project::with_seed();
    project
        .write_stage("stat -c %d /build $out | uniq | wc -l > $out/devices", "")
        .run("realise --build-dir memory t/x")
        .assert_success();
    project.run("check --explain t/x").assert_exit(1, &[]).assert_stdout(&[
        "differs: t/x",
        "responsible: the build directory's file system\n",
        "kept in",
    ]);
}

#[test]
fn a_merge_is_checked_by_its_parts_and_deep_checks_all() {
    let project = Project::with_seed();
    project.write_recipe(
        "noise = derivation(name = 'noise', script = 'head -c 64 /dev/urandom > $out/noise')\n\
         a = derivation(name = 'a', srcs = {'n': noise}, script = 'cp /src/n/noise $out; find /usr/lib | sort > $out/list')\n\
         b = derivation(name = 'b', script = 'echo \"int main() {}\" | cc -g -xc - -o $out/b')\n\
         x = merge('x', [a, b])",
    );
    assert_eq!(project.run("check t/x").assert_success().stdout, "identical: t/a\nidentical: t/b\nidentical: t/x\n");

    // A seed of plain files, since unpacking the real one again would need its downloads.
    project
        .write("defs/seed.star", "default = local('../usr')")
        .run_shell("cp -al store/outputs/*-seed usr")
        .assert_success();
    let deep = project.run("check --deep --json t/x").assert_exit(1, &[]).parse_json();
    let differing: Vec<_> =
        deep["stages"].as_array().unwrap().iter().filter(|stage| stage["identical"] == false).collect();
    assert_eq!((differing.len(), &deep["first_difference"]), (1, &json!("t/noise")));
}

#[test]
fn against_a_cache_explains_what_another_builder_made() {
    let recipe = "same = derivation(name = 'same', script = 'echo > $out/f')\n\
                  jobs = derivation(name = 'jobs', script = 'echo jobs: $JOBS > $out/f')\n\
                  x = merge('x', [('a', same), ('b', jobs)])\nnew = derivation(name = 'new', script = 'true')";
    let (publisher, checker) = (Project::with_seed(), Project::with_seed());
    publisher.write_recipe(recipe).run("key generate publisher").assert_success();
    publisher.run("realise -j7 t/x --push cache --key publisher.key").assert_success();
    let against = format!("check -j1 --against {}", publisher.path("cache").display());
    checker
        .write_recipe(recipe)
        .run(&format!("{against} t/same"))
        .assert_success()
        .assert_stdout(&["identical: t/same"]);
    checker.run(&format!("{against} t/x")).assert_exit(1, &[]).assert_stdout(&[
        "identical: t/same",
        "differs: t/jobs",
        "-jobs: 7",
    ]);
    checker.run(&format!("{against} t/new")).assert_exit(1, &["the cache has no build of t/new"]);
    assert!(!checker.list_names("store/outputs").iter().any(|name| name.ends_with("-jobs")));
}

#[test]
fn offline_forbids_a_reference_cache_on_the_network() {
    let project = Project::with_seed();
    let server = crate::support::http::Server::start(|_, _, _| {});
    project
        .write_stage("true", "")
        .run(&format!("check --offline --against {} t/x", server.url))
        .assert_exit(2, &["--offline"]);
    assert!(server.requests().is_empty());
}
