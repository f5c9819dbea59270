//! Generates the software bill of materials in CycloneDX 1.6. Unlike SPDX, that format does not require a creation
//! date, which a reproducible export does not have.

use crate::{
    filesystem,
    model::{Diagnostic, Node, OutputId, Sha256, TreePath},
    store::StagedTree,
};
use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use ring::digest;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{path::Path, sync::LazyLock};
use url::Url;

pub const PATH: &str = "share/tcstore/sbom.cdx.json";
const COMPONENTS_DIRECTORY: &str = "share/tcstore/components";
/// RFC 4122's namespace for name-based UUIDs of URLs.
const URL_NAMESPACE: u128 = 0x6ba7b811_9dad_11d1_80b4_00c04fd430c8;
/// Everything except RFC 3986's unreserved characters.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const PURL_RESERVED: &AsciiSet = &RESERVED.remove(b':');
const PATH_RESERVED: &AsciiSet = &RESERVED.remove(b'/');

static CVE_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i-u)CVE-[0-9]{4}-[0-9]{4,}").expect("a valid pattern"));

#[derive(Deserialize)]
struct Component {
    name: String,
    version: String,
    license: String,
    url: String,
    sha256: Sha256,
    purl: Option<String>,
    cpe: Option<String>,
    /// File names, in the order of application.
    #[serde(default)]
    patches: Vec<String>,
}

/// Returns `None` if `tree` has no component files.
pub fn generate_sbom(id: &OutputId, tree: &StagedTree) -> Result<Option<Value>> {
    let mut components = Vec::new();
    for (path, node) in tree.tree().iter() {
        if let Node::File(blob) = node
            && path.as_path().parent() == Some(Path::new(COMPONENTS_DIRECTORY))
            && path.as_bytes().ends_with(b".json")
        {
            let component = read_component(path, tree.get_source_path(blob)?);
            components.push(component.map_err(|error| {
                Diagnostic::input(format!("{path} of {} is not a valid component file: {error:#}", id.name))
                    .hint("it must have the string fields name, version, license, url and sha256")
            })?);
        }
    }
    let references: Vec<_> = components.iter().map(|component| &component["bom-ref"]).collect();
    Ok((!components.is_empty()).then(|| {
        json!({
            "bomFormat": "CycloneDX",
            "specVersion": "1.6",
            "serialNumber": derive_serial_number(id),
            "version": 1,
            "metadata": {
                "component": { "type": "application", "bom-ref": id, "name": id.name, "version": hex::encode(id.hash) },
                "tools": { "components": [{ "type": "application", "name": "tcstore" }] },
            },
            "components": components,
            "dependencies": [{ "ref": id, "dependsOn": references }],
        })
    }))
}

/// Returns the version 5 UUID of `tcstore:OUTPUT`.
fn derive_serial_number(id: &OutputId) -> String {
    let name = [&URL_NAMESPACE.to_be_bytes(), format!("tcstore:{id}").as_bytes()].concat();
    let mut bytes = digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, &name).as_ref().to_vec();
    bytes[6] = bytes[6] & 0x0f | 0x50;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|range| hex::encode(&bytes[range]));
    format!("urn:uuid:{}", groups.join("-"))
}

fn read_component(path: &TreePath, source: &Path) -> Result<Value> {
    let text = filesystem::read_text(source)?.context("it is missing from the store")?;
    let component: Component = serde_json::from_str(&text)?;
    // A local source has no URL.
    let url = Url::parse(&component.url).ok();
    let purl = component.purl.clone().unwrap_or_else(|| derive_generic_purl(&component, url.as_ref()));
    let mut entry = json!({
        "type": "library",
        "bom-ref": path.to_string(),
        "name": component.name,
        "version": component.version,
        "licenses": [{ "expression": component.license }],
        "purl": purl,
    });
    if let Some(cpe) = component.cpe {
        entry["cpe"] = cpe.into();
    }
    if !component.patches.is_empty() {
        entry["pedigree"] =
            json!({ "patches": Vec::from_iter(component.patches.iter().map(|name| describe_patch(name))) });
    }
    // `sha256` is the hash of the download, not of the built files.
    match url {
        Some(url) => {
            let kind = if url.path().ends_with(".deb") { "distribution" } else { "source-distribution" };
            let hashes = json!([{ "alg": "SHA-256", "content": component.sha256 }]);
            entry["externalReferences"] = json!([{ "type": kind, "url": url.as_str(), "hashes": hashes }]);
        }
        None => entry["properties"] = json!([{ "name": "tcstore:source-sha256", "value": component.sha256 }]),
    }
    Ok(entry)
}

fn derive_generic_purl(component: &Component, url: Option<&Url>) -> String {
    let encode = |text| utf8_percent_encode(text, PURL_RESERVED);
    let version = if component.version.is_empty() { String::new() } else { format!("@{}", encode(&component.version)) };
    let download_url = url.map_or_default(|url| format!("&download_url={}", encode(url.as_str())));
    format!("pkg:generic/{}{version}?checksum=sha256:{}{download_url}", encode(&component.name), component.sha256)
}

/// Classifies a patch by Debian's naming conventions: upstream's commits are `git-*`, `upstream*` or named after a CVE.
fn describe_patch(name: &str) -> Value {
    let cve_ids = CVE_ID.find_iter(name).map(|id| id.as_str().to_ascii_uppercase());
    let issues: Vec<_> = cve_ids.map(|id| json!({ "type": "security", "id": id })).collect();
    let is_upstream = name.split('/').any(|part| part.starts_with("git-") || part.starts_with("upstream"));
    let mut patch = json!({
        "type": if is_upstream || !issues.is_empty() { "backport" } else { "unofficial" },
        "diff": { "url": utf8_percent_encode(name, PATH_RESERVED).to_string() },
    });
    if !issues.is_empty() {
        patch["resolves"] = issues.into();
    }
    patch
}
