//! Reads the layers of the seed from `seed/layers.txt`, and their locks.

use super::overlay::Overlay;
use crate::{
    model::{Diagnostic, Name, suggest_similar},
    repository::{LayerLock, LayerRequest, Selection, Selector},
};
use anyhow::{Result, bail};
use std::collections::BTreeMap;

/// The layer that every stage has. The others omit its packages.
pub const DEFAULT_LAYER: &str = "default";
const LAYERS_FILE: &str = "seed/layers.txt";
/// The name of the line that applies to every layer.
const ALL_LAYERS: &str = "*";
const NO_DEPENDENCIES: &str = "-*";

pub fn format_layer_lock_path(name: &str) -> String {
    format!("seed/locks/{name}.txt")
}

pub struct LayerLine {
    /// The file and the line number.
    pub location: String,
    /// The words after the name, separated by one space.
    pub text: String,
}

/// The lines of `layers.txt` by layer. A user's line replaces the built-in line of the same layer.
pub struct LayerTable(BTreeMap<String, LayerLine>);

impl LayerTable {
    pub fn read(overlay: &Overlay) -> Result<Self> {
        let mut lines = BTreeMap::new();
        for entry in overlay.find_builtin(LAYERS_FILE).into_iter().chain(overlay.find(LAYERS_FILE)) {
            for (line_number, line) in (1u64..).zip(entry.read_text()?.lines()) {
                let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
                let Some(name) = words.next() else { continue };
                let text = words.collect::<Vec<_>>().join(" ");
                lines.insert(name.to_owned(), LayerLine { location: format!("{entry}:{line_number}"), text });
            }
        }
        Ok(Self(lines))
    }

    pub fn find_line(&self, name: &str) -> Result<&LayerLine> {
        self.0.get(name).ok_or_else(|| {
            let suggestion = suggest_similar(name, self.0.keys().cloned());
            let suggestion = suggestion.map_or_default(|suggestion| format!("{suggestion} Otherwise, "));
            let remedy = format!("{suggestion}add the line `{name} PACKAGE...` to defs/{LAYERS_FILE}");
            Diagnostic::input(format!("the seed has no layer `{name}`; {remedy}")).into()
        })
    }

    /// The request excludes `default_packages`, even if the layer names them.
    pub fn parse_request(&self, name: &str, default_packages: &[Name]) -> Result<LayerRequest> {
        let mut request = LayerRequest { selectors: Vec::new(), has_dependencies: true };
        let own_line = self.find_line(name)?;
        for line in self.0.get(ALL_LAYERS).into_iter().chain([own_line]) {
            for word in line.text.split_whitespace() {
                if word == NO_DEPENDENCIES {
                    request.has_dependencies = false;
                    continue;
                }
                let selector =
                    word.parse().map_err(|error| Diagnostic::input(format!("{}: {error}", line.location)))?;
                request.selectors.push(selector);
            }
        }
        let exclude = |name: &Name| Selector { name: name.clone(), selection: Selection::Excluded };
        request.selectors.extend(default_packages.iter().map(exclude));
        Ok(request)
    }
}

/// Returns `None` if the layer has no lock.
pub fn find_layer_lock(overlay: &Overlay, name: &str) -> Result<Option<LayerLock>> {
    let Some(entry) = overlay.find(&format_layer_lock_path(name)) else { return Ok(None) };
    let lock = LayerLock::parse(&entry, &entry.read_text()?)
        .map_err(|error| Diagnostic::input(format!("{error:#}; to rewrite it, run `tcstore lock --layer {name}`")))?;
    Ok(Some(lock))
}

/// Fails if the lock is missing or stale. A lock that records no request is never stale, and needs no line.
pub fn read_layer_lock(overlay: &Overlay, name: &str) -> Result<LayerLock> {
    let table = LayerTable::read(overlay)?;
    let remedy = format!("run `tcstore lock --layer {name}`");
    let Some(lock) = find_layer_lock(overlay, name)? else {
        let location = &table.find_line(name)?.location;
        bail!(Diagnostic::input(format!("{location}: the layer `{name}` is not locked; {remedy}")));
    };
    if let (Some(request), Some(line)) = (&lock.request, table.0.get(name))
        && *request != line.text
    {
        bail!(Diagnostic::input(format!("{}: the lock of the layer `{name}` is stale; {remedy}", line.location)));
    }
    Ok(lock)
}
