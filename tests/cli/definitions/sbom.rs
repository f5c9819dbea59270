use crate::support::Project;
use serde_json::{Value, json};

const RECIPE: &str = r#"
load('//toolchain/metadata.star', 'notice')
source = files('source', {'LICENSE': 'text', 'patches.txt': 'git-updates.diff\r\n\ncve-2025-12345.patch\na "b\\.patch'})
def describe(name, version, **keywords):
    return notice(name, version, 'MIT', 'https://example.org/a.tgz', 'ab' * 32, source, ['LICENSE'], **keywords)
x = merge('x', [
    describe('a+b', '1.0'),
    describe('explicit', '2', purl = 'pkg:github/a/b@2', cpe = 'cpe:2.3:a:a:b:2:*:*:*:*:*:*:*'),
    describe('host-zlib', '1:1.3.dfsg+really1.3.1-1+b1', applied_patches = source),
])
y = merge('x', [describe('a+b', '1.1')])"#;

fn export_sbom(project: &Project, attr: &str, directory: &str) -> Value {
    project.run(&format!("export {attr} -o {directory}")).assert_success();
    serde_json::from_str(&project.read(&format!("{directory}/share/tcstore/sbom.cdx.json"))).unwrap()
}

#[test]
fn components_have_identifiers_and_patches() {
    let project = Project::with_seed();
    project.write_recipe(RECIPE);
    let sbom = export_sbom(&project, "t/x", "out");
    let [derived, explicit, zlib] = [0, 1, 2].map(|index| &sbom["components"][index]);
    let qualifiers = format!("checksum=sha256:{}&download_url=https:%2F%2Fexample.org%2Fa.tgz", "ab".repeat(32));
    assert_eq!(derived["purl"], format!("pkg:generic/a%2Bb@1.0?{qualifiers}"));
    assert_eq!([derived.get("cpe"), derived.get("pedigree")], [None, None]);
    assert_eq!([&explicit["purl"], &explicit["cpe"]], ["pkg:github/a/b@2", "cpe:2.3:a:a:b:2:*:*:*:*:*:*:*"]);
    assert_eq!(zlib["cpe"], "cpe:2.3:a:zlib:zlib:1.3.1:*:*:*:*:*:*:*");
    let issues = json!([{ "type": "security", "id": "CVE-2025-12345" }]);
    let expected_patches = json!([
        { "type": "backport", "diff": { "url": "git-updates.diff" } },
        { "type": "backport", "diff": { "url": "cve-2025-12345.patch" }, "resolves": issues },
        { "type": "unofficial", "diff": { "url": "a%20%22b%5C.patch" } },
    ]);
    assert_eq!(zlib["pedigree"]["patches"], expected_patches);
}

#[test]
fn serial_number_depends_only_on_the_output() {
    let project = Project::with_seed();
    project.write_recipe(RECIPE);
    let [first, repeated, other] = [("t/x", "first"), ("t/x", "repeated"), ("t/y", "other")]
        .map(|(attr, directory)| export_sbom(&project, attr, directory)["serialNumber"].clone());
    let pattern = "^urn:uuid:[0-9a-f]{8}-[0-9a-f]{4}-5[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$";
    assert!(regex::Regex::new(pattern).unwrap().is_match(first.as_str().unwrap()), "{first}");
    assert_eq!(first, repeated);
    assert_ne!(first, other);
}
