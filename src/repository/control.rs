//! Parses Debian's control format: paragraphs of `Name: value` fields, separated by blank lines.

use anyhow::{Result, bail};

/// The fields of one paragraph. A value includes its continuation lines.
#[derive(Default)]
pub struct Paragraph<'a> {
    fields: Vec<(&'a str, &'a str)>,
}

impl<'a> Paragraph<'a> {
    /// Field names are case-insensitive.
    pub fn find_field(&self, name: &str) -> Option<&'a str> {
        self.fields.iter().find(|(field_name, _)| field_name.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    /// Returns the empty string for a missing field.
    pub fn get_field(&self, name: &str) -> &'a str {
        self.find_field(name).unwrap_or_default()
    }

    pub fn is_enabled(&self, name: &str) -> bool {
        self.get_field(name).eq_ignore_ascii_case("yes")
    }
}

/// Calls `visit` with each paragraph of `text`. An error has the line number.
pub fn for_each_paragraph<'a>(text: &'a str, mut visit: impl FnMut(&Paragraph<'a>) -> Result<()>) -> Result<()> {
    let text = text.trim_prefix('\u{feff}');
    let mut paragraph = Paragraph::default();
    let mut first_line_number = 0;
    let mut value_offset = 0;
    let mut end_offset = 0;
    for (line_number, line) in (1u64..).zip(text.split_inclusive('\n').chain([""])) {
        let start_offset = end_offset;
        end_offset += line.len();
        if line.trim_ascii_start().is_empty() {
            if !paragraph.fields.is_empty() {
                visit(&paragraph).map_err(|error| error.context(format!("line {first_line_number}")))?;
                paragraph.fields.clear();
            }
        } else if line.starts_with([' ', '\t']) {
            let Some((_, value)) = paragraph.fields.last_mut() else { bail!("line {line_number} continues no field") };
            *value = &text[value_offset..end_offset];
        } else if !line.starts_with('#') {
            let Some((name, value)) = line.split_once(':') else { bail!("line {line_number} is not a field") };
            if paragraph.fields.is_empty() {
                first_line_number = line_number;
            }
            value_offset = start_offset + name.len() + 1;
            paragraph.fields.push((name, value));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_values(text: &str) -> Result<Vec<&str>> {
        let mut values = Vec::new();
        for_each_paragraph(text, |paragraph| {
            values.push(paragraph.get_field("Depends"));
            Ok(())
        })?;
        Ok(values)
    }

    #[test]
    fn values_span_continuation_lines() {
        let text = "\u{feff}depends: a,\r\n b\r\nOther: c\r\n \r\n\r\n# comment\nOther: d\n\nDepends:é";
        assert_eq!(list_values(text).unwrap(), ["a,\r\n b", "", "é"]);
    }

    #[test]
    fn an_error_has_the_line_number() {
        assert_eq!(list_values("A: b\n<html>").unwrap_err().to_string(), "line 2 is not a field");
        assert_eq!(list_values("A: b\n\n c").unwrap_err().to_string(), "line 3 continues no field");
    }
}
