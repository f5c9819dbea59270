//! Formats sizes, counts and durations as human-readable text.

use std::time::Duration;

pub fn format_size(bytes: u64) -> String {
    indicatif::BinaryBytes(bytes).to_string()
}

/// `noun` is singular, and has a regular plural.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn format_duration(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1} s", duration.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds => format!("{} min {:02} s", seconds / 60, seconds % 60),
    }
}
