//! Orders Debian's package versions, `[EPOCH:]UPSTREAM[-REVISION]`, as deb-version(7) specifies.

use std::cmp::Ordering;

pub fn is_valid_version(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.:~_".contains(c))
}

pub fn compare_versions(left: &str, right: &str) -> Ordering {
    let parts = split_version(left).into_iter().zip(split_version(right));
    parts.map(|(left, right)| compare_parts(left, right)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

fn split_version(version: &str) -> [&str; 3] {
    let (epoch, remainder) = version.split_once(':').unwrap_or(("", version));
    let (upstream, revision) = remainder.rsplit_once('-').unwrap_or((remainder, ""));
    [epoch, upstream, revision]
}

/// Compares alternating runs of non-digits and digits.
fn compare_parts(mut left: &str, mut right: &str) -> Ordering {
    while !left.is_empty() || !right.is_empty() {
        let left_text = rank_characters(take_run(&mut left, false));
        let right_text = rank_characters(take_run(&mut right, false));
        let left_number = rank_number(take_run(&mut left, true));
        let right_number = rank_number(take_run(&mut right, true));
        let order = left_text.cmp(right_text).then(left_number.cmp(&right_number));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

fn take_run<'a>(text: &mut &'a str, is_numeric: bool) -> &'a str {
    let length = text.find(|c: char| c.is_ascii_digit() != is_numeric).unwrap_or(text.len());
    let (run, remainder) = text.split_at(length);
    *text = remainder;
    run
}

/// A tilde sorts before the end of the run, and letters before all other characters.
fn rank_characters(run: &str) -> impl Iterator<Item = i32> {
    let rank = |byte: u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i32::from(byte),
        _ => i32::from(byte) + 256,
    };
    run.bytes().map(rank).chain([0])
}

/// Numbers may exceed any integer type.
fn rank_number(digits: &str) -> (usize, &str) {
    let significant_digits = digits.trim_start_matches('0');
    (significant_digits.len(), significant_digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_as_in_dpkg() {
        let ascending = "1.0~~ 1.0~~a 1.0~ 1.0-1~bpo1 1.0-1 1.0-1+b1 1.0-2 1.0-10 1.0a 1.0+dfsg 1.0-1-1 1.0.1 1.9 1.10 \
                         99999999999999999999999 1:0.1 10:0";
        let versions: Vec<_> = ascending.split(' ').collect();
        for (left_index, left) in versions.iter().enumerate() {
            for (right_index, right) in versions.iter().enumerate() {
                assert_eq!(compare_versions(left, right), left_index.cmp(&right_index), "{left} {right}");
            }
        }
        assert_eq!(compare_versions("0:1.01-0", "1.1"), Ordering::Equal);
    }
}
