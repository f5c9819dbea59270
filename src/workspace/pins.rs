//! Checks and writes the `[pins]` table of `tcstore.toml`.

use crate::{
    engine::Plan,
    filesystem,
    model::{Diagnostic, Hash, Input},
};
use anyhow::{Context, Result, bail};
use std::{collections::BTreeMap, io::Write, path::Path};
use toml_edit::DocumentMut;

/// The tree digest that a project expects of an attribute.
pub struct Pin {
    pub attr: String,
    pub input: Input,
    pub digest: Hash,
}

/// Compares pins with records, which the store or a cache often has before any file is downloaded or built.
pub fn check_pins(pins: &[Pin], plan: &Plan) -> Result<()> {
    for Pin { attr, input, digest } in pins {
        if let Some(output) = plan.output(input).filter(|output| output.digest != *digest) {
            let message = format!(
                "{attr} does not match its pin in tcstore.toml\n  expected: {digest}\n  actual:   {}",
                output.digest
            );
            let hint = format!("a recipe, a profile or tcstore has changed; to accept that, run `tcstore pin {attr}`");
            bail!(Diagnostic::failure(message).hint(hint));
        }
    }
    Ok(())
}

/// Replaces the file atomically, and preserves its other content, its mode, its line endings and a symlink to it.
pub fn write_pins(settings_file: &Path, pins: &BTreeMap<String, Hash>) -> Result<()> {
    if !settings_file.exists() {
        fs_err::OpenOptions::new().append(true).create(true).open(settings_file)?;
    }
    let path = fs_err::canonicalize(settings_file)?;
    let directory = path.parent().context("the file has no parent directory")?;
    // The directory is locked because the file is replaced. The lock covers the read, so no concurrent pin is lost.
    let directory_lock = fs_err::File::open(directory)?;
    directory_lock.file().lock().with_context(|| format!("cannot lock {}", directory.display()))?;

    let text = filesystem::read_text(&path)?.unwrap_or_default();
    let line_ending = if fs_err::read(&path)?.contains(&b'\r') { "\r\n" } else { "\n" };
    let mut replacement = tempfile::NamedTempFile::new_in(directory)?;
    replacement.write_all(insert_pins(&text, pins)?.replace('\n', line_ending).as_bytes())?;
    replacement.as_file().set_permissions(fs_err::metadata(&path)?.permissions())?;
    replacement.as_file().sync_all()?;
    replacement.persist(&path)?;
    Ok(())
}

fn insert_pins(text: &str, pins: &BTreeMap<String, Hash>) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    if !document.contains_key("pins") {
        // Appended as text. A new table would go before the trailing comments, and capture keys that are uncommented.
        document = format!("{}\n\n[pins]\n", text.trim_end()).trim_start().parse()?;
    }
    let table = document["pins"].as_table_like_mut().context("`pins` is not a table")?;
    for (attr, digest) in pins {
        let mut value = toml_edit::Value::from(digest.to_string());
        if let Some(existing) = table.get_mut(attr).and_then(|item| item.as_value_mut()) {
            *value.decor_mut() = existing.decor().clone();
            *existing = value;
        } else {
            table.insert(attr, value.into());
        }
    }
    Ok(document.to_string())
}
