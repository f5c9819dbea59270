//! Parsers for the durations and sizes on the command line.

use jiff::{Span, SpanRelativeTo};
use std::time::Duration;

/// Parses a number and a unit, such as `30d` or `1.5h`. Zero needs no unit.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    parse_number_with_unit(text).ok_or("give a number and one of the units s, m, h, d and w, such as 30d")
}

/// jiff parses only the unit, because it rejects fractions of days and weeks.
fn parse_number_with_unit(text: &str) -> Option<Duration> {
    let number = text.trim_end().trim_end_matches(char::is_alphabetic);
    let unit_span: Span = format!("1{}", text[number.len()..].trim_end()).parse().ok()?;
    let unit_duration = unit_span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Duration::try_from_secs_f64(number.trim_end().parse::<f64>().ok()? * unit_duration.as_secs_f64()).ok()
}

/// Parses a size such as `20G`. All units are binary: `1K`, `1KB` and `1KiB` are 1,024 bytes.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    // parse-size requires a digit before the decimal point.
    let has_leading_point = text.strip_prefix('.').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let leading_zero = if has_leading_point { "0" } else { "" };
    let size = parse_size::Config::new().with_binary().parse_size(format!("{leading_zero}{text}"));
    size.map_err(|_| "give a number of bytes, or of K, M, G or T, such as 20G")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_durations() {
        for (text, expected_seconds) in [
            ("0", 0),
            ("90s", 90),
            ("2m", 120),
            ("2min", 120),
            (".5h", 1800),
            ("1.5d", 129_600),
            ("30 d", 2_592_000),
            ("2w", 1_209_600),
        ] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(expected_seconds)), "{text}");
        }
        for text in ["", "30", "d", "1y", "1mo", "1M", "-1d", "1h30m", "1d ago", "99999999999999999999w"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn parses_sizes_with_binary_units() {
        for (text, expected_bytes) in
            [("0", 0), ("7B", 7), ("1k", 1024), ("1KB", 1024), ("1.5 MiB", 3 << 19), (".5G", 1 << 29), ("2T", 2 << 40)]
        {
            assert_eq!(parse_size(text), Ok(expected_bytes), "{text}");
        }
        for text in ["", ".", ".G", "G", "big", "-1G", "1X", "99999999999T"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
