//! The pairs of file name and SHA-256 that the embedded definitions contain.
//!
//! The project's CI has downloaded each of them, so a user's store or cache needs no source record for them.

use super::builtin_files::BuiltinFiles;
use crate::model::Sha256;
use std::{collections::HashMap, sync::LazyLock};

/// By SHA-256: the lines from after the previous SHA-256 in the same file through the line of this one.
static DECLARATIONS: LazyLock<HashMap<Sha256, String>> = LazyLock::new(|| {
    let mut declarations = HashMap::<Sha256, String>::new();
    for (path, content) in BuiltinFiles::Embedded.list_files("") {
        if ![".star", ".toml", ".txt", ".lock"].iter().any(|suffix| path.ends_with(suffix)) {
            continue;
        }
        let mut pending_lines = String::new();
        for line in String::from_utf8_lossy(&content).lines() {
            pending_lines.extend([line, "\n"]);
            if let Some(sha256) =
                line.split([' ', '"']).find(|word| word.len() == 64).and_then(|word| word.parse().ok())
            {
                declarations.entry(sha256).or_default().push_str(&std::mem::take(&mut pending_lines));
            }
        }
    }
    declarations
});

pub fn is_builtin_source(file_name: &str, sha256: &Sha256) -> bool {
    DECLARATIONS.get(sha256).is_some_and(|text| text.split(['/', '"', '\n']).any(|word| word == file_name))
}

#[cfg(test)]
mod tests {
    use super::is_builtin_source;
    use crate::{defs::Defs, model::Kind};

    #[test]
    fn each_builtin_file_is_recognised_with_its_own_hash_only() {
        let defs = Defs::new(None);
        let attrs = ["aarch64/gcc", "aarch64/clang", "aarch64/libpng", "aarch64-musl/gcc", "x86_64-uefi/tcc"];
        let targets = attrs.map(|attr| defs.resolve_attribute(&format!("pkgs/cross/{attr}")).unwrap().stage);
        let graph = defs.into_graph();
        let mut files = Vec::new();
        for stage in graph.collect_dependencies(targets) {
            if let Kind::Fetch(fetch) = &graph[stage].kind {
                let file = fetch.debian.as_ref().unwrap();
                assert!(file.is_builtin, "{}", file.path);
                files.push((file.path.as_path().file_name().unwrap().to_str().unwrap(), fetch.sha256));
            }
        }
        assert!(files.len() > 50);
        for (file_name, own_hash) in &files {
            assert!(files.iter().all(|(_, hash)| is_builtin_source(file_name, hash) == (hash == own_hash)));
        }
    }
}
