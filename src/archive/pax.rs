//! Parses pax extended headers.

use anyhow::{Context, Result};

/// The `LENGTH KEY=VALUE\n` records of one extended header. Values may contain newlines.
#[derive(Default)]
pub struct PaxRecords(Vec<(Vec<u8>, Vec<u8>)>);

impl PaxRecords {
    pub fn parse(mut data: &[u8]) -> Result<Self> {
        let mut records = Vec::new();
        while data.first().is_some_and(|&byte| byte != 0) {
            let (record, remainder) = split_record(data).context("malformed pax extended header")?;
            let separator = memchr::memchr(b'=', record).context("pax extended header has a record without `=`")?;
            records.push((record[..separator].to_vec(), record[separator + 1..].to_vec()));
            data = remainder;
        }
        Ok(Self(records))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&[u8], &[u8])> {
        self.0.iter().map(|(key, value)| (key.as_slice(), value.as_slice()))
    }

    /// Returns the value of the last record for `key`.
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.iter().rfind(|(record_key, _)| *record_key == key.as_bytes()).map(|(_, value)| value)
    }

    pub fn get_number(&self, key: &str) -> Result<Option<u64>> {
        let parse_value = |value| parse_decimal(value).with_context(|| format!("pax record `{key}` is not a number"));
        self.get(key).map(parse_value).transpose()
    }
}

/// Returns the `KEY=VALUE` part of the first record, and the data after that record.
fn split_record(data: &[u8]) -> Option<(&[u8], &[u8])> {
    let space = memchr::memchr(b' ', data)?;
    let length = usize::try_from(parse_decimal(&data[..space])?).ok()?;
    let (record, remainder) = data.split_at_checked(length)?;
    Some((record.get(space + 1..)?.strip_suffix(b"\n")?.trim_ascii_start(), remainder))
}

pub fn parse_decimal(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}
