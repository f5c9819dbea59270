//! Checks the import rules of `docs/architecture.md` against the source.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// A module may import those after it.
const LAYERS: &str = "cli workspace diagnosis export inspect engine executor cache defs toolchain \
                      sandbox fixup repository fetch local_source sysroot \
                      ldd diff archive object_file store filesystem model";

type ModulePath = Vec<String>;

/// Expands `a::{b, c::d}` to `a::b` and `a::c::d`.
fn expand_use_tree(tree: &str) -> Vec<String> {
    let Some(open) = tree.rfind('{') else { return tree.split(',').map(String::from).collect() };
    let close = open + tree[open..].find('}').unwrap();
    let start = tree[..open].rfind([',', '{']).map_or(0, |index| index + 1);
    let members = tree[open + 1..close].split(',').filter(|member| !member.is_empty());
    let members: Vec<_> = members.map(|member| format!("{}{member}", &tree[start..open])).collect();
    expand_use_tree(&format!("{}{}{}", &tree[..start], members.join(","), &tree[close + 1..]))
}

/// Returns the absolute form of each path in `source` that starts with `crate` or `super`.
fn list_referenced_paths(module: &ModulePath, source: &str) -> Vec<ModulePath> {
    let source = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.replace("pub(in crate::", "pub(");
    let pattern = regex::bytes::RegexBuilder::new(r"use ((?:crate|super)::[^;]*);|\b((?:crate|super)::[\w:]+)");
    let mut paths = Vec::new();
    for captures in pattern.clone().unicode(false).build().unwrap().captures_iter(code.as_bytes()) {
        let tree = str::from_utf8(captures.get(1).or(captures.get(2)).unwrap().as_bytes()).unwrap();
        for path in expand_use_tree(&tree.replace(" as ", "::").replace(' ', "")) {
            let mut absolute = module.clone();
            for segment in path.split("::") {
                match segment {
                    "crate" => absolute.clear(),
                    "super" => drop(absolute.pop()),
                    name => absolute.push(name.into()),
                }
            }
            paths.push(absolute);
        }
    }
    paths
}

/// Maps each file's module to the modules that it imports. A `mod.rs` also imports its children.
fn read_import_graph() -> BTreeMap<ModulePath, BTreeSet<ModulePath>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files: BTreeMap<ModulePath, PathBuf> = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&root).min_depth(2) {
        let path = entry.unwrap().into_path();
        let Some(name) = path.strip_prefix(&root).unwrap().to_str().unwrap().strip_suffix(".rs") else { continue };
        let module: ModulePath = name.trim_suffix("/mod").split('/').map(String::from).collect();
        if !module.iter().any(|segment| segment.ends_with("tests") || segment == "fuzzing") {
            files.insert(module, path);
        }
    }
    let find_module = |path: ModulePath| {
        (1..=path.len()).rev().map(|length| path[..length].to_vec()).find(|prefix| files.contains_key(prefix))
    };
    let list_imports = |(module, path): (&ModulePath, &PathBuf)| {
        let paths = list_referenced_paths(module, &std::fs::read_to_string(path).unwrap());
        let children = files.keys().filter(|other| other[..other.len() - 1] == module[..]).cloned();
        let imports = paths.into_iter().filter_map(find_module).chain(children).filter(|other| other != module);
        (module.clone(), imports.collect())
    };
    files.iter().map(list_imports).collect()
}

#[test]
fn no_module_imports_upward() {
    let get_layer = |module: &ModulePath| {
        LAYERS.split(' ').position(|layer| layer == module[0]).unwrap_or_else(|| panic!("{module:?} has no layer"))
    };
    let graph = read_import_graph();
    let edges: Vec<_> = graph.iter().flat_map(|(from, imports)| imports.iter().map(move |to| (from, to))).collect();
    assert!(edges.iter().any(|(from, to)| from[0] == "engine" && to[0] == "store"));
    let upward: Vec<_> = edges.iter().filter(|(from, to)| get_layer(to) < get_layer(from)).collect();
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn no_files_import_each_other_in_a_cycle() {
    let graph = read_import_graph();
    let can_reach = |start: &ModulePath, goal: &ModulePath| {
        let mut visited = BTreeSet::from([start]);
        let mut pending = vec![start];
        while let Some(module) = pending.pop() {
            pending.extend(graph[module].iter().filter(|import| visited.insert(import)));
        }
        visited.contains(goal)
    };
    let edges = graph.iter().flat_map(|(from, imports)| imports.iter().map(move |to| (from, to)));
    let cycle_edges = edges.filter(|(from, to)| !to.starts_with(from) && can_reach(to, from));
    let lines: Vec<_> = cycle_edges.map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::"))).collect();
    assert!(lines.is_empty(), "{lines:#?}");
}
