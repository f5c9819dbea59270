//! Detects paths, timestamps and random tokens in two versions of a line or string.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::report::Cause;

const PATH_PATTERN: &str = r#"(?: ^ | [\s"'`=:,;(\[>] | -[BIL] | \#! ) / [\w.+~-] [\w.+~@%/\x80-\xff-]*"#;

const TIMESTAMP_PATTERN: &str = r"
    (?: \d{4}-\d\d-\d\d [T\x20] )? [0-2]?\d : [0-5]\d : [0-6]\d (?: [.,]\d+ )? (?: \x20[AP]M )?
        (?: Z | \x20?[+-]\d\d:?\d\d | \x20(?: UTC | [A-Z]{2,3}T )\b )? (?: \x20\d{4}\b )?
  | (?: 19|20 )\d\d [-/.] [01]\d [-/.] [0-3]\d (?: [T\x20] \d\d:\d\d )?
  | [0-3]?\d / [0-3]?\d / (?: 19|20 )\d\d
  | \b (?: (?: Mon|Tue|Wed|Thu|Fri|Sat|Sun )[a-z]* ,? \x20+ )? (?: \d\d? \x20 )?
        (?: Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec )[a-z]* \x20+ \d{1,4} (?: ,?\x20\d{4} )?
  | (?: 1\d|2[01] ) \d{8} (?: \d{3} ){0,3} (?: \.\d+ )? (?: U?L{0,2} ) \b   # since the epoch
  | 20\d\d [01]\d [0-3]\d (?: [T_-]? \d{6} )?
";

const RANDOM_PATTERN: &str = r"
    [[:xdigit:]]{8} (?: -[[:xdigit:]]{4} ){3} -[[:xdigit:]]{12}
  | \b (?: (?:0x)? [[:xdigit:]]{2} \b [\x20,]* ){8,}    # a hex dump
  | \b (?: cc | tmp\. ) [[:alnum:]]{6,10} \b            # names from GCC and mktemp
  | [[:alnum:]+/]{16,}
  | [[:xdigit:]]{8,}
";

struct Pattern {
    cause: Cause,
    regex: Regex,
    /// Returns whether two different matches are evidence of `cause`.
    is_confirmed: fn([&[u8]; 2]) -> bool,
}

/// In order of precedence: a path that contains a date is classified as a path.
static PATTERNS: LazyLock<[Pattern; 3]> = LazyLock::new(|| {
    let compile_pattern = |cause, source, is_confirmed| {
        let regex = RegexBuilder::new(source).unicode(false).ignore_whitespace(true).build();
        Pattern { cause, regex: regex.expect("the patterns are constants"), is_confirmed }
    };
    [
        compile_pattern(Cause::EmbeddedPath, PATH_PATTERN, |_| true),
        compile_pattern(Cause::Timestamp, TIMESTAMP_PATTERN, |_| true),
        compile_pattern(Cause::RandomBytes, RANDOM_PATTERN, is_random_pair),
    ]
});

/// Returns the causes of the difference between two strings, including `Unexplained` if any part has no known cause.
pub fn classify_edit(pair: [&[u8]; 2]) -> Vec<Cause> {
    if is_word_permutation(pair) {
        return vec![Cause::LineOrder];
    }
    let mut causes = Vec::new();
    let mut remainders = pair.map(<[u8]>::to_vec);
    for pattern in PATTERNS.iter() {
        let [a, b] = remainders.each_ref().map(|text| find_tokens(&pattern.regex, text));
        if a.len() != b.len() {
            continue;
        }
        let changed: Vec<_> = a
            .iter()
            .zip(&b)
            .filter(|(a, b)| a.as_bytes() != b.as_bytes())
            .filter(|(a, b)| (pattern.is_confirmed)([a.as_bytes(), b.as_bytes()]))
            .map(|(a, b)| [a.range(), b.range()])
            .collect();
        if !changed.is_empty() {
            causes.push(pattern.cause);
        }
        for ranges in changed {
            for (text, range) in remainders.iter_mut().zip(ranges) {
                text[range].fill(0);
            }
        }
    }
    for text in &mut remainders {
        text.retain(|&byte| byte != 0);
    }
    if causes.is_empty() || remainders[0] != remainders[1] {
        causes.push(Cause::Unexplained);
    }
    causes
}

/// Returns the matches of `regex` that do not start or end inside a longer number.
fn find_tokens<'a>(regex: &Regex, text: &'a [u8]) -> Vec<regex::bytes::Match<'a>> {
    let is_inside_number = |offset: usize| {
        offset > 0 && text.get(offset - 1..=offset).is_some_and(|adjacent| adjacent.iter().all(u8::is_ascii_hexdigit))
    };
    let matches = regex.find_iter(text);
    matches.filter(|token| !is_inside_number(token.start()) && !is_inside_number(token.end())).collect()
}

fn is_word_permutation(pair: [&[u8]; 2]) -> bool {
    let [mut a, mut b] = pair.map(|text| {
        let words = text.split(|byte| b" \t\n\",".contains(byte));
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>()
    });
    if a.len() != b.len() || a == b {
        return false;
    }
    a.sort_unstable();
    b.sort_unstable();
    a == b
}

/// Two random tokens have equal lengths and few equal bytes. Unlike words, they alternate often between digits,
/// uppercase and lowercase letters.
fn is_random_pair([a, b]: [&[u8]; 2]) -> bool {
    let changed_count = a.iter().zip(b).filter(|(a, b)| a != b).count();
    let classify_byte = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let count_transitions =
        |text: &[u8]| text.windows(2).filter(|pair| classify_byte(&pair[0]) != classify_byte(&pair[1])).count();
    a.len() == b.len() && changed_count * 3 > a.len() && (count_transitions(a) + count_transitions(b)) * 2 > a.len()
}
