//! Parses responses to `ListObjectsV2`.

use crate::cache::{layout::Entry, transport::interface::StoredEntry};
use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListBucketResult {
    /// Required, so that an unrelated XML document does not parse as an empty listing.
    is_truncated: bool,
    #[serde(default)]
    contents: Vec<Object>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Object {
    key: String,
    size: u64,
    last_modified: String,
}

pub struct ListingPage {
    pub entries: Vec<StoredEntry>,
    /// `None` on the last page.
    pub continuation_token: Option<String>,
}

/// Parses one page, and keeps the objects under `prefix` that are cache entries.
pub fn parse_listing_page(xml: &str, prefix: &str) -> Result<ListingPage> {
    let result: ListBucketResult = quick_xml::de::from_str(xml).context("the bucket listing is malformed")?;
    let mut page = ListingPage { entries: Vec::new(), continuation_token: None };
    for object in result.contents {
        if let Some(entry) = object.key.strip_prefix(prefix).and_then(Entry::parse) {
            let modified = object.last_modified.parse::<jiff::Timestamp>()?.try_into()?;
            page.entries.push(StoredEntry { entry, size: object.size, modified });
        }
    }
    if result.is_truncated {
        // Pruning from an incomplete listing would remove files that an unlisted root needs.
        let token = result.next_continuation_token.filter(|token| !token.is_empty());
        page.continuation_token = Some(token.context("the bucket listing is truncated but has no continuation token")?);
    }
    Ok(page)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_incomplete_or_unrelated_document_is_an_error() {
        for xml in ["", "<html><body/></html>", "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"]
        {
            assert!(parse_listing_page(xml, "").is_err(), "{xml}");
        }
    }
}
