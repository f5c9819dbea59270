//! A key is the hash of everything that determines a stage's outputs. It is computed from named text fields, so
//! that comparing the fields of two builds shows what changed. The field names are part of the store format.

use super::{
    derivation::{Derivation, Input, Kind, SysrootSource},
    graph::Graph,
    hash::{Hash, Key},
    output::Output,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Increment one of these with any change that can alter the outputs of an unchanged recipe.
const SANDBOX_VERSION: &str = "1";
const FIXUP_VERSION: &str = "1";
const UNPACK_VERSION: &str = "1";
const SYSROOT_VERSION: &str = "1";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyFields(pub BTreeMap<String, String>);

impl KeyFields {
    /// Returns `None` if a required output or `files_digest` is unknown. `get_output` is not called for a download
    /// that is only read, since its SHA-256 identifies it. `files_digest` is the tree digest of a `files` or
    /// `local` stage, or the hash of a sysroot's directory or archive.
    pub fn compute<'a>(
        graph: &Graph,
        derivation: &Derivation,
        get_output: impl Fn(&Input) -> Option<&'a Output>,
        files_digest: Option<Hash>,
    ) -> Option<Self> {
        let describe_content = |input: &Input| match &graph[input.stage].kind {
            Kind::Fetch(fetch) => Some(format!("sha256:{}", fetch.sha256)),
            _ if graph[input.stage].is_file() => Some(format!("file:{}", get_output(input)?.digest)),
            _ => Some(format!("tree:{}", get_output(input)?.digest)),
        };
        let mut fields = Self::default();
        fields.set("kind", derivation.kind_name());
        fields.set("name", &derivation.name);
        let refs = derivation.refs().into_iter().map(|input| Some(get_output(input)?.compute_id()));
        fields.set_list("ref", &refs.collect::<Option<Vec<_>>>()?);
        match &derivation.kind {
            Kind::Script(script) => {
                fields.set("sandbox", SANDBOX_VERSION);
                fields.set("fixup", FIXUP_VERSION);
                fields.set("script", &script.text);
                fields.set_list("output", &script.outputs);
                fields.set_list("keep_symbols", &script.keep_symbols);
                fields.set("strip", script.strip.name());
                for (name, value) in &script.env {
                    fields.set(format!("env {name}"), value);
                }
                for (mount_point, input) in &script.mounts {
                    fields.set(format!("mount {mount_point}"), describe_content(input)?);
                }
            }
            Kind::Fetch(fetch) => fields.set("sha256", fetch.sha256),
            Kind::Unpack(unpack) => {
                fields.set("unpack", UNPACK_VERSION);
                fields.set_list("archive", &unpack.archives.iter().map(describe_content).collect::<Option<Vec<_>>>()?);
                fields.set_list("member", unpack.member.as_slice());
                fields.set_list("drop", unpack.drop.as_slice());
                fields.set_list("only", &unpack.only);
                fields.set_list("exclude", &unpack.exclude);
            }
            Kind::Merge(merge) => {
                fields.set_list("folder", &merge.parts.iter().map(|(directory, _)| directory).collect::<Vec<_>>());
                if let Some(libraries) = &merge.needs_only {
                    fields.set("fixup", FIXUP_VERSION);
                    fields.set_list("needs_only", libraries);
                }
            }
            Kind::Sysroot(source) => {
                fields.set("sysroot", SYSROOT_VERSION);
                match source {
                    SysrootSource::Path { .. } => fields.set("digest", files_digest?),
                    SysrootSource::Parts(parts) => {
                        fields.set_list("part", &parts.iter().map(describe_content).collect::<Option<Vec<_>>>()?);
                    }
                }
            }
            Kind::Local(_) | Kind::Files { .. } => fields.set("digest", files_digest?),
        }
        Some(fields)
    }

    fn set(&mut self, field: impl Into<String>, value: impl ToString) {
        self.0.insert(field.into(), value.to_string());
    }

    fn set_list(&mut self, field: &str, values: &[impl ToString]) {
        for (index, value) in values.iter().enumerate() {
            self.set(format!("{field} {index}"), value.to_string());
        }
    }

    pub fn compute_key(&self) -> Key {
        let mut text = String::from("tcstore key\n");
        for (field, value) in &self.0 {
            text.extend([field, " ", &value.len().to_string(), "\n", value, "\n"]);
        }
        Hash::of(text.as_bytes())
    }
}
