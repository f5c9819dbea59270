//! Signing keys, and which signatures are trusted.

use crate::support::{Project, Run, cache::*};
use std::os::unix::fs::PermissionsExt;

#[test]
fn a_key_is_private_and_never_replaced_or_printed() {
    let project = Project::new();
    let public_key = project.run("key generate ci").assert_success().stdout;
    let secret_key = project.read("ci.key");
    assert_eq!(project.path("ci.key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    project.run("key generate ci").assert_exit(2, &["never replaces"]);
    assert_eq!(project.run("key public ci.key").assert_success().stdout, public_key);
    project.write_recipe("x = files('x', {})");
    for arguments in ["key trust", "key public", "realise t/x --from c --trust", "push t/x --to c --key"] {
        let run = project.run(&format!("{arguments} {secret_key}")).assert_exit(2, &["a secret key was given"]);
        assert!(!run.stderr.contains(secret_key.trim().rsplit(':').next().unwrap()));
    }
    project.run("realise t/x --from c").assert_exit(2, &["no key is trusted"]);
    project.run("realise t/x --from ftp://c").assert_exit(2, &["is not a cache"]);
}

#[test]
fn secrets_in_the_environment_sign_but_reach_no_sandbox() {
    let builder = Builder::unbuilt("");
    builder.write_stage("{ env; cat /proc/*/environ || true; } > $out/environment", "");
    let mut command = builder.create_tcstore_command("realise t/x --push cache");
    command.env("TCSTORE_SECRET_KEY", builder.read("k.key")).env("TCSTORE_CACHE_TOKEN", "hunter2");
    Run::capture(command).assert_success();
    let environment = builder.read("result/environment");
    assert!(
        environment.contains("PATH=") && !environment.contains("tcstore-secret") && !environment.contains("hunter2"),
        "{environment}"
    );
    assert!(std::fs::read_to_string(builder.cache_file_path("x", SIGNATURES)).unwrap().contains(&builder.key));
}

#[test]
fn a_project_cannot_make_the_users_store_trust_a_key() {
    let builder = Builder::pushed();
    let client = builder.create_client();
    let settings = format!("[cache]\nfrom = ['{}']\ntrust = ['{}']", builder.cache_path(), builder.key);
    let realise = |store: &str| {
        client.write("tcstore.toml", format!("{store}\n{settings}"));
        client.run_shell("unset TCSTORE_STORE; $TCSTORE realise --no-build t/kit")
    };
    let hint = format!("tcstore key trust {}", builder.key);
    realise("").assert_exit(1, &[&hint]);
    realise("store = '~/.local/share/tcstore/store'").assert_exit(1, &[&hint]);
    realise("store = 'own-store'").assert_success();
    client.run(&format!("key trust {}", builder.key)).assert_success();
    client.run("realise --no-build --no-cache t/kit").assert_exit(1, &["no cache provides it"]);
    realise("").assert_success();
}

#[test]
fn relayed_signatures_do_not_count_as_builders() {
    let first = Builder::pushed();
    let second = Builder::pushed();
    let mirror = Builder::unbuilt(RECIPE);
    first.download_attribute(&mirror, "t/kit", &first.cache_path()).assert_success();
    mirror.push_kit("");
    let fetch = |caches: &[&Builder], builders: usize| {
        let from = caches.iter().map(|builder| builder.cache_path()).collect::<Vec<_>>().join(" --from ");
        let arguments = format!("t/kit --builders {builders} --trust {} --trust {}", second.key, mirror.key);
        first.download_attribute(&first.create_client(), &arguments, &from)
    };
    mirror.download_attribute(&mirror.create_client(), "t/kit", &mirror.cache_path()).assert_success();
    fetch(&[&first], 2).assert_exit(1, &["2 trusted builders must sign it, and 1 did"]);
    fetch(&[&first, &mirror], 2).assert_exit(1, &["2 trusted builders must sign it, and 1 did"]);
    fetch(&[&first, &second], 2).assert_success();
    second.run(&format!("push t/kit --key k.key --to {}", first.cache_path())).assert_success();
    fetch(&[&first], 2).assert_success();
}

#[test]
fn a_conflicting_result_is_kept_unless_replaced() {
    let recipe = "kit = derivation(name = 'kit', script = 'head -c 16 /dev/urandom > $out/noise')";
    let first = Builder::unbuilt(recipe);
    let second = Builder::unbuilt(recipe);
    first.run("realise t/kit --push cache --key k.key").assert_success();
    second.run("realise t/kit").assert_success();
    let push = format!("push t/kit --key k.key --to {}", first.cache_path());
    second.run(&push).assert_exit(1, &["t/kit is not reproducible", &first.key]);
    first.download_attribute(&first.create_client(), "t/kit", &first.cache_path()).assert_success();
    second.run(&format!("{push} --replace")).assert_success();
    second.download_attribute(&second.create_client(), "t/kit", &first.cache_path()).assert_success();
}
