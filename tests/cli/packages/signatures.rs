//! A lock is written only from indexes that the repository's key authenticates.

use super::fixtures::*;

const IN_2020: &str = "--faked-system-time 20200101T000000!";

#[track_caller]
fn assert_rejected(vendor: &Vendor, expected: &str) {
    let _ = std::fs::remove_file(vendor.project.path(LOCK_FILE));
    vendor.run("lock board").assert_exit(1, &[&vendor.server.url, expected]);
    assert!(!vendor.project.path(LOCK_FILE).exists());
}

fn edit_file(vendor: &Vendor, path: &str, edit: impl Fn(String) -> String) {
    vendor.project.write(path, edit(vendor.project.read(path)));
}

fn export_key(vendor: &Vendor) {
    vendor.project.write(KEY_FILE, vendor.signer.run_gpg("--armor --export"));
}

#[test]
fn a_wrong_key_is_rejected_and_one_right_key_suffices() {
    let vendor = Vendor::new(&[]);
    let right_key = vendor.project.read(KEY_FILE);
    let wrong_key = String::from_utf8(Signer::new().run_gpg("--armor --export")).unwrap();
    vendor.project.write(KEY_FILE, &wrong_key);
    assert_rejected(&vendor, &format!("which is not in {KEY_FILE}"));
    vendor.project.write(KEY_FILE, format!("\u{feff}Our keys:\n\n{wrong_key}\n{right_key}").replace('\n', "\r\n"));
    vendor.run("lock board").assert_success();
}

#[test]
fn a_file_that_is_no_public_key_is_rejected() {
    let vendor = Vendor::new(&[]);
    let key = vendor.signer.run_gpg("--export");
    let secret_keys = ["--armor", ""].map(|option| vendor.signer.run_gpg(&format!("{option} --export-secret-keys")));
    for content in [&b""[..], b"<html>", &key[..20], &secret_keys[0], &secret_keys[1]] {
        vendor.project.write(KEY_FILE, content);
        vendor.run("lock board").assert_exit(2, &[KEY_FILE, "is not an OpenPGP public key", "gpg --export"]);
    }
}

#[test]
fn a_modified_release_or_index_is_rejected() {
    let vendor = Vendor::new(&[]);
    let path = format!("{SUITE}/InRelease");
    let signed = vendor.project.read(&path);
    let release = vendor.project.read(&format!("{SUITE}/Release"));
    for (content, expected) in [
        (signed.replace("2020", "2021"), "does not match its signature"),
        (format!("{release}\n{signed}"), "not a signed OpenPGP message"),
        (format!("{signed}\n{release}"), "not a signed OpenPGP message"),
        (release, "not a signed OpenPGP message"),
        ("x".repeat(17 << 20), "exceeds the limit"),
    ] {
        vendor.project.write(&path, content);
        assert_rejected(&vendor, expected);
    }
    vendor.publish_with_base(&["injected 1"]);
    vendor.project.write(&path, signed);
    assert_rejected(&vendor, "Packages.gz: hash mismatch");
}

#[test]
fn a_release_without_inline_signature_needs_a_detached_one() {
    let vendor = Vendor::new(&[]);
    std::fs::remove_file(vendor.project.path(&format!("{SUITE}/InRelease"))).unwrap();
    assert_rejected(&vendor, "the repository is not signed");
    for option in ["", "--armor"] {
        let signature =
            vendor.signer.run_gpg(&format!("{option} --detach-sign < '{}/Release'", vendor.format_path(SUITE)));
        vendor.project.write(&format!("{SUITE}/Release.gpg"), signature);
        vendor.run("lock board").assert_success();
    }
    edit_file(&vendor, &format!("{SUITE}/Release"), |text| text.replace("2020", "2021"));
    assert_rejected(&vendor, "does not match its signature");
}

#[test]
fn a_signed_release_must_be_current_and_for_the_suite() {
    let vendor = Vendor::new(&[]);
    let publish = |fields: &str| vendor.publish("one", "arm64", fields, &["libc6-dev 1"]);
    publish("Codename: two\n");
    assert_rejected(&vendor, "it belongs to the suite \"two\", not to \"one\"");
    publish("Codename: two\nSuite: one\nValid-Until: Fri, 01 Jan 2100 00:00:00 UTC\n");
    vendor.run("lock board").assert_success();
    publish("Valid-Until: soon\n");
    assert_rejected(&vendor, "invalid `Valid-Until`");
    publish("Valid-Until: Wed, 08 Jan 2020 10:00:00 UTC\n");
    assert_rejected(&vendor, "expired at 2020-01-08T10:00:00Z");
    vendor.define_distribution("check_valid_until = false");
    vendor.run("lock board").assert_success();
    edit_file(&vendor, &format!("{SUITE}/Release"), |text| text.replace("SHA256:", "MD5Sum:"));
    vendor.sign_release(SUITE, "");
    assert_rejected(&vendor, "no `SHA256` field");
}

#[test]
fn a_signature_must_be_current_and_use_a_strong_hash() {
    let mut vendor = Vendor::new(&[]);
    vendor.signer = Signer::with_key(&format!("{IN_2020} --quick-generate-key vendor rsa2048 sign never"));
    export_key(&vendor);
    vendor.sign_release(SUITE, "--digest-algo SHA512");
    vendor.run("lock board").assert_success();
    vendor.sign_release(SUITE, "--digest-algo SHA1");
    assert_rejected(&vendor, "weak hash SHA1");
    vendor.sign_release(SUITE, &format!("{IN_2020} --default-sig-expire 1d"));
    assert_rejected(&vendor, "its signature is not valid: it expired at 2020-01-02");
}

#[test]
fn an_expired_or_revoked_key_is_rejected() {
    let mut vendor = Vendor::new(&[]);
    vendor.signer = Signer::with_key(&format!("{IN_2020} --quick-generate-key vendor ed25519 sign 1d"));
    vendor.sign_release(SUITE, IN_2020);
    export_key(&vendor);
    assert_rejected(&vendor, "is not valid: it expired at 2020-01-02");

    vendor.signer.run_gpg("--quick-set-expire $fingerprint never");
    export_key(&vendor);
    vendor.run("lock board").assert_success();

    vendor.signer.run_gpg("--import <(sed s/^:-/-/ \"$GNUPGHOME\"/openpgp-revocs.d/*.rev)");
    export_key(&vendor);
    assert_rejected(&vendor, "it is revoked");
}

#[test]
fn a_subkey_signs_until_it_expires_or_is_revoked() {
    let mut vendor = Vendor::new(&[]);
    vendor.signer = Signer::with_key(&format!("{IN_2020} --quick-generate-key vendor ed25519 cert never"));
    vendor.signer.run_gpg(&format!("{IN_2020} --quick-add-key $fingerprint ed25519 sign 1d"));
    vendor.sign_release(SUITE, IN_2020);
    export_key(&vendor);
    assert_rejected(&vendor, "it expired at 2020-01-02");

    vendor.signer.run_gpg("--quick-add-key $fingerprint ed25519 sign never");
    vendor.sign_release(SUITE, "");
    export_key(&vendor);
    vendor.run("lock board").assert_success();

    vendor.signer.run_gpg("--command-fd 0 --edit-key $fingerprint < <(printf '%s\\n' 'key 2' revkey y 0 '' y save)");
    export_key(&vendor);
    assert_rejected(&vendor, "it is revoked");
}
