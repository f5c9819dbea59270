//! Detects and formats timestamps that are stored as binary integers.

use std::{
    ops::Range,
    time::{SystemTime, UNIX_EPOCH},
};

/// From 2001 to 2039.
const PLAUSIBLE_SECONDS: Range<u64> = 1_000_000_000..2_200_000_000;
const MAX_RECENT_AGE_SECONDS: u64 = 30 * 86_400;
const TICKS_PER_SECOND: [u64; 4] = [1, 1_000, 1_000_000, 1_000_000_000];

/// Formats `seconds` since the Unix epoch as a date, or as a number if it is out of range.
pub fn format_timestamp(seconds: u64) -> String {
    match i64::try_from(seconds).ok().and_then(|seconds| jiff::Timestamp::from_second(seconds).ok()) {
        Some(timestamp) => timestamp.strftime("%Y-%m-%d %H:%M:%S UTC").to_string(),
        None => format!("{seconds} s since 1970"),
    }
}

/// Formats the integers that contain the range `changed`, if both are likely to be timestamps. The sides of `pair` must
/// have equal lengths.
///
/// A quarter of all 32-bit integers are plausible timestamps. So the integer must span all of the data, as a variable's
/// does, or one of the two must be within a month of the current time. It must also start at a multiple of `alignment`,
/// or the halves of adjacent pointers would match.
pub fn detect_timestamps(pair: [&[u8]; 2], changed: &Range<usize>, alignment: usize) -> Option<[String; 2]> {
    let length = pair[0].len();
    for width in [8, 4] {
        for start in changed.end.saturating_sub(width)..=changed.start {
            if start + width > length || !start.is_multiple_of(alignment) {
                continue;
            }
            for is_big_endian in [false, true] {
                let integers = pair.map(|side| decode_integer(&side[start..start + width], is_big_endian));
                if let Some(timestamps) = format_if_plausible(integers, width != length) {
                    return Some(timestamps);
                }
            }
        }
    }
    None
}

fn format_if_plausible(integers: [u64; 2], must_be_recent: bool) -> Option<[String; 2]> {
    let ticks_per_second = TICKS_PER_SECOND
        .into_iter()
        .find(|ticks| integers.iter().all(|integer| PLAUSIBLE_SECONDS.contains(&(integer / ticks))))?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs());
    let is_recent = integers.iter().any(|integer| (integer / ticks_per_second).abs_diff(now) < MAX_RECENT_AGE_SECONDS);
    (is_recent || !must_be_recent)
        .then(|| integers.map(|integer| format!("{integer} ({})", format_timestamp(integer / ticks_per_second))))
}

fn decode_integer(bytes: &[u8], is_big_endian: bool) -> u64 {
    let append_byte = |integer, &byte| integer << 8 | u64::from(byte);
    if is_big_endian { bytes.iter().fold(0, append_byte) } else { bytes.iter().rfold(0, append_byte) }
}
