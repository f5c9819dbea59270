//! Decodes and parses the text files that users write.

use super::files::read_with_limit;
use crate::model::{Diagnostic, limits};
use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use std::{fmt::Display, path::Path};

/// Reads a text file as UTF-8, or in the encoding of its byte order mark, and converts CRLF to LF. Returns `None` if it
/// is missing.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = read_with_limit(path, limits::MAX_TEXT_FILE_BYTES).map_err(Diagnostic::input)? else {
        return Ok(None);
    };
    if bytes.len() as u64 > limits::MAX_TEXT_FILE_BYTES {
        let max_mebibytes = limits::MAX_TEXT_FILE_BYTES >> 20;
        bail!(Diagnostic::input(format!("{} exceeds the limit of {max_mebibytes} MiB", path.display())));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let line_number = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
        bail!(Diagnostic::input(format!("{}:{line_number}: not UTF-8; save the file as UTF-8", path.display())));
    }
    Ok(Some(text.replace("\r\n", "\n")))
}

/// Parses `text` as TOML. An error names `file_name`, the line and the column.
pub fn parse_toml<T: DeserializeOwned>(file_name: impl Display, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let prefix = &text[..text.floor_char_boundary(error.span().map_or(0, |span| span.start))];
        let line_number = prefix.matches('\n').count() + 1;
        let column_number = prefix.chars().rev().take_while(|&character| character != '\n').count() + 1;
        let mut diagnostic =
            Diagnostic::input(format!("{file_name}:{line_number}:{column_number}: {}", error.message()));
        // Text pasted from a web page often has characters that only resemble ASCII, such as curly quotes.
        let line = text.lines().nth(line_number - 1).unwrap_or_default();
        if let Some(character) = line.chars().find(|character| !character.is_ascii()) {
            diagnostic = diagnostic.hint(format!("the line has the character U+{:04X}; retype it", character as u32));
        }
        diagnostic.into()
    })
}
