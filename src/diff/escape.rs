//! Formats arbitrary bytes as text with no control characters or invisible characters.

const MAX_EXCERPT_BYTES: usize = 160;
const EXCERPT_CONTEXT_BYTES: usize = 60;
const MAX_HEX_BYTES: usize = 20;

/// Escapes a name without truncating it. Backslashes are doubled, so distinct names have distinct results.
pub fn escape_name(bytes: &[u8]) -> String {
    let parts: Vec<_> = bytes.split(|&byte| byte == b'\\').map(escape_unprintable).collect();
    parts.join(r"\\")
}

/// Escapes a line or string. A long one is truncated to the part around `focus_offset`.
pub fn format_excerpt(bytes: &[u8], focus_offset: usize) -> String {
    let max_start = bytes.len().saturating_sub(MAX_EXCERPT_BYTES);
    let start = focus_offset.saturating_sub(EXCERPT_CONTEXT_BYTES).min(max_start);
    let end = bytes.len().min(start + MAX_EXCERPT_BYTES);
    let prefix = if start > 0 { "…" } else { "" };
    let suffix = if end < bytes.len() { "…" } else { "" };
    format!("{prefix}{}{suffix}", escape_unprintable(&bytes[start..end]))
}

/// Formats the first `MAX_HEX_BYTES` of `bytes` in hexadecimal.
pub fn format_hex(bytes: &[u8]) -> String {
    if bytes.is_empty() {
        return "(empty)".into();
    }
    let digits = bytes.iter().take(MAX_HEX_BYTES).map(|byte| format!("{byte:02x}"));
    let ellipsis = (bytes.len() > MAX_HEX_BYTES).then(|| "…".into());
    digits.chain(ellipsis).collect::<Vec<_>>().join(" ")
}

fn escape_unprintable(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_ascii_control() {
                text.extend((c as u8).escape_ascii().map(char::from));
            } else if c.is_control() || is_invisible(c) {
                text.extend(c.escape_unicode());
            } else {
                text.push(c);
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// Matches zero-width characters, line separators and bidirectional controls.
fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}' | '\u{feff}'
    )
}

/// Formats `count` with the singular or plural of `noun`: "1 file", "2 files".
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
