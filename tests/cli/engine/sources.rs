//! A source whose URL changes while its SHA-256 does not.

use crate::support::Project;

/// Contains `lib-1.txt` and `lib-2.txt`, which differ, and `copy.txt`, which equals the first.
fn create_project() -> Project {
    let project = Project::with_seed();
    project.write("lib-1.txt", "one").write("lib-2.txt", "two").write("copy.txt", "one");
    project
}

/// The pin is always that of `lib-1.txt`.
fn write_recipe(project: &Project, url: &str, fetch_arguments: &str) {
    let sha256 = project.run("hash lib-1.txt").assert_success().stdout;
    project.write_recipe(&format!(
        "_source = fetch(['{url}'], '{}', {fetch_arguments})\n\
         x = derivation(name = 'x', srcs = {{'s': _source}}, script = 'cp /src/s $out/text')\n\
         unpacked = unpack(_source)\n\
         other = files('other')",
        sha256.trim()
    ));
}

fn format_file_url(project: &Project, name: &str) -> String {
    format!("file://{}", project.path(name).display())
}

#[test]
fn a_new_file_name_is_downloaded_and_verified() {
    for fetch_arguments in ["", "name = 'lib.txt'"] {
        let project = create_project();
        write_recipe(&project, &format_file_url(&project, "lib-1.txt"), fetch_arguments);
        assert_eq!(project.realise_and_list_built("t/x"), ["t/x"]);

        write_recipe(&project, &format_file_url(&project, "lib-2.txt"), fetch_arguments);
        project.run("realise --dry-run t/x").assert_success().assert_stdout(&["will fetch lib"]);
        for command in ["realise -o new t/x", "fetch t/unpacked", "pin t/x", "export t/x -o x.tar"] {
            project.run(command).assert_exit(1, &["lib-2.txt", "mismatch"]);
        }
        project.run("realise --keep-going -o new t/x t/other").assert_exit(1, &["lib-2.txt"]);
        assert!(!project.path("new").is_symlink() && project.path("new-2").is_symlink());

        // The same content under a new name is verified once, and rebuilds nothing.
        write_recipe(&project, &format_file_url(&project, "copy.txt"), fetch_arguments);
        assert!(project.realise_and_list_built("t/x").is_empty());
        project.run_shell("rm copy.txt; $TCSTORE gc --runtime-only; $TCSTORE verify").assert_success();
        assert_eq!(project.run("realise t/x").assert_success().stderr, "");
    }
}

#[test]
fn a_new_version_in_the_directory_of_a_url_is_verified() {
    let project = create_project();
    project.write("v1.0/lib.txt", "one").write("v1.1/lib.txt", "two");
    write_recipe(&project, &format_file_url(&project, "v1.0/lib.txt"), "");
    project.run("realise t/x").assert_success();
    write_recipe(&project, &format_file_url(&project, "v1.1/lib.txt"), "");
    project.run("realise t/x").assert_exit(1, &["v1.1/lib.txt", "mismatch"]);
}

#[test]
fn a_fallback_url_of_the_old_version_does_not_verify_the_new_one() {
    let project = create_project();
    let format_urls = |first| [first, "lib-1.txt"].map(|name| format_file_url(&project, name)).join("', '");
    write_recipe(&project, &format_urls("lib-2.txt"), "");
    project.run("realise t/x").assert_exit(1, &["mismatch", "lib-1.txt: not used"]);

    // The fallback serves the file while the first URL is unavailable, which proves nothing about that URL.
    write_recipe(&project, &format_urls("lib-3.txt"), "name = 'lib.txt'");
    project.run("realise t/x").assert_success();
    write_recipe(project.write("lib-3.txt", "three"), &format_file_url(&project, "lib-3.txt"), "name = 'lib.txt'");
    project.run("realise t/x").assert_exit(1, &["lib-3.txt", "mismatch"]);
}

#[test]
fn a_cache_confirms_only_the_file_names_that_its_builder_verified() {
    for fetch_arguments in ["", "name = 'lib.txt'"] {
        let builder = create_project();
        write_recipe(&builder, &format_file_url(&builder, "lib-1.txt"), fetch_arguments);
        let key = builder.run("key generate k").assert_success().stdout;
        builder.run("realise t/x --push cache --key k.key").assert_success();
        let command = format!("realise t/x --from {} --trust {key}", builder.path("cache").display());

        let client = Project::new();
        client.write("lib-1.txt", "one").write("lib-2.txt", "two");
        write_recipe(&client, &format_file_url(&client, "lib-2.txt"), fetch_arguments);
        client.run(&command).assert_exit(1, &["lib-2.txt", "mismatch"]);
        client.run(&format!("{command} --no-build")).assert_exit(1, &["no cache has seen this file name"]);
        write_recipe(&client, &format_file_url(&client, "absent/lib-1.txt"), fetch_arguments);
        client.run(&format!("{command} --no-build")).assert_success();
        assert_eq!(client.list_output_names(), ["x"]);
        assert_eq!(client.run("realise t/x").assert_success().stderr, "");
    }
}

#[test]
fn an_offline_run_reports_a_url_that_it_cannot_verify() {
    let project = create_project();
    write_recipe(&project, &format_file_url(&project, "lib-1.txt"), "");
    project.run("realise t/x").assert_success();
    let server = crate::support::http::Server::start(|_, _, _| {});
    write_recipe(&project, &format!("{}/lib-2.txt", server.url), "");
    project.run("realise --offline t/x").assert_exit(0, &["warning: the URL of lib-2.txt has never been checked"]);
    assert!(server.requests().is_empty());
}

#[test]
fn a_debian_file_with_a_new_version_is_verified() {
    let project = create_project();
    project.write("mirror/pool/lib-1.txt", "one").write("mirror/pool/lib-2.txt", "two");
    let sha256 = project.run("hash lib-1.txt").assert_success().stdout;
    let realise_version = |version| {
        project.write_recipe(&format!(
            "_file = debian_file(suite = 'trixie', package = 'lib', path = 'pool/lib-{version}.txt', sha256 = '{}', snapshot = '0')\n\
             x = derivation(name = 'x', srcs = {{'s': _file}}, script = 'cp /src/s $out/text')",
            sha256.trim()
        ));
        project.run(&format!("realise --offline --debian-mirrors {} t/x", format_file_url(&project, "mirror")))
    };
    realise_version(1).assert_success();
    realise_version(2).assert_exit(1, &["lib-2.txt", "mismatch"]);
}
