//! Builds presigned requests for a bucket.

use super::{
    context::{block_on, create_context},
    credentials::{CredentialCache, METADATA_VARIABLE},
    listing::parse_listing_page,
};
use crate::{
    cache::{
        layout::Entry,
        transport::{
            endpoint::{Endpoint, ErrorResponse, FetchText},
            interface::StoredEntry,
        },
    },
    fetch::http::{Method, Request, RequestBody},
    model::Diagnostic,
};
use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use reqsign_aws_core::SharedConfig;
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use std::{collections::HashMap, time::Duration};
use url::Url;

const SIGNATURE_LIFETIME: Duration = Duration::from_secs(900);
const DEFAULT_REGION: &str = "us-east-1";
/// AWS's limit for `PutObject`. Multipart uploads are not implemented.
const MAX_AWS_UPLOAD_BYTES: u64 = 5 << 30;

pub struct S3Bucket {
    name: String,
    /// Empty, or ends with a slash.
    prefix: String,
    /// `None` for AWS, where the endpoint depends on the region.
    custom_endpoint: Option<String>,
    /// Replaced when S3 reports that the bucket is in another region.
    region: Mutex<String>,
    /// `None` if the user has not consented to the use of their identity for this bucket.
    credentials: Option<CredentialCache>,
}

impl S3Bucket {
    /// Reads AWS's configuration. If `is_anonymous` is set, credentials are never loaded.
    pub fn open(url: &Url, is_anonymous: bool) -> Result<Self> {
        let mut query: HashMap<_, _> = url.query_pairs().into_owned().collect();
        let region = query.remove("region");
        let custom_endpoint = query.remove("endpoint");
        if let Some(name) = query.keys().next() {
            bail!(Diagnostic::input(format!("an s3 URL takes the parameters `region` and `endpoint`, not {name:?}")));
        }
        let context = create_context();
        let profile = block_on(SharedConfig::new().load(&context)).context("cannot read the AWS configuration")?;
        let region = region.unwrap_or_else(|| profile.region().unwrap_or(DEFAULT_REGION).to_owned());
        if !is_valid_region(&region) {
            bail!(Diagnostic::input(format!("{region:?} is not a valid AWS region name")));
        }
        let custom_endpoint = custom_endpoint
            .or_else(|| context.env_var("AWS_ENDPOINT_URL_S3"))
            .or_else(|| profile.endpoint_url().map(String::from));
        let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
        let bucket = Self {
            name: url.host_str().unwrap_or_default().to_owned(),
            prefix: path
                .split('/')
                .filter(|segment| !segment.is_empty())
                .map(|segment| format!("{segment}/"))
                .collect(),
            custom_endpoint,
            region: Mutex::new(region),
            credentials: (!is_anonymous).then(|| CredentialCache::new(context)),
        };
        // An invalid endpoint is an input error, and is reported before any request.
        bucket.create_signer()?;
        Ok(bucket)
    }

    fn create_signer(&self) -> Result<Bucket> {
        let region = self.region.lock().clone();
        let (endpoint, style) = match &self.custom_endpoint {
            Some(endpoint) => (format!("{}/", endpoint.trim_end_matches('/')), UrlStyle::Path),
            None => (format!("https://s3.{region}.amazonaws.com/"), select_aws_url_style(&self.name)),
        };
        let signer = Url::parse(&endpoint).ok().and_then(|url| Bucket::new(url, style, self.name.clone(), region).ok());
        Ok(signer.ok_or_else(|| Diagnostic::input("the S3 endpoint is not an http:// or https:// URL"))?)
    }

    fn get_credentials(&self) -> Result<Option<Credentials>> {
        self.credentials.as_ref().map_or(Ok(None), CredentialCache::get_credentials)
    }

    fn build_listing_request(&self, continuation_token: Option<&str>) -> Result<Request<'static>> {
        let signer = self.create_signer()?;
        let credentials = self.get_credentials()?;
        let mut action = signer.get_object(credentials.as_ref(), "");
        action.query_mut().insert("list-type", "2");
        action.query_mut().insert("prefix", self.prefix.as_str());
        if let Some(token) = continuation_token {
            action.query_mut().insert("continuation-token", token);
        }
        Ok(Request::new(Method::GET, action.sign(SIGNATURE_LIFETIME)))
    }

    fn check_upload_size(&self, entry: Entry, size: u64) -> Result<()> {
        if self.custom_endpoint.is_none() && size > MAX_AWS_UPLOAD_BYTES {
            bail!(
                Diagnostic::failure(format!(
                    "{entry} has {size} bytes, which exceeds AWS's 5 GiB limit for one upload"
                ))
                .hint("push to a directory and copy it with `aws s3 sync`, or split the output")
            );
        }
        Ok(())
    }
}

impl Endpoint for S3Bucket {
    fn build_request<'a>(&self, method: &Method, entry: Entry, body: Option<RequestBody<'a>>) -> Result<Request<'a>> {
        if let Some(RequestBody::File(path)) = body {
            self.check_upload_size(entry, fs_err::metadata(path)?.len())?;
        }
        let signer = self.create_signer()?;
        let credentials = self.get_credentials()?;
        let key = format!("{}{entry}", self.prefix);
        let url = match *method {
            Method::HEAD => signer.head_object(credentials.as_ref(), &key).sign(SIGNATURE_LIFETIME),
            Method::PUT => signer.put_object(credentials.as_ref(), &key).sign(SIGNATURE_LIFETIME),
            Method::DELETE => signer.delete_object(credentials.as_ref(), &key).sign(SIGNATURE_LIFETIME),
            _ => signer.get_object(credentials.as_ref(), &key).sign(SIGNATURE_LIFETIME),
        };
        Ok(Request { body, ..Request::new(method.clone(), url) })
    }

    /// S3 names the bucket's region in a 301 without `Location` if the host is wrong, and in a 400 if the signature's
    /// scope is wrong. The region is not compared with the current one, which a concurrent request may have corrected.
    fn apply_correction(&self, response: &ErrorResponse) -> bool {
        let Some(region) = find_corrected_region(response) else { return false };
        region.clone_into(&mut self.region.lock());
        true
    }

    fn suggest_remedy(&self, response: &ErrorResponse) -> Option<String> {
        if let Some(region) = find_corrected_region(response) {
            return Some(format!("the bucket is in the region {region}; check that the endpoint serves that region"));
        }
        match (response.status.as_u16(), &self.credentials) {
            (401 | 403, None) => Some(
                "your AWS credentials are not used for a bucket that only the project names; \
                 to allow it, name the same URL in --from, TCSTORE_FROM or your own tcstore.toml"
                    .into(),
            ),
            (401 | 403, Some(credentials)) if credentials.is_anonymous() => Some(format!(
                "no AWS credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                 or {METADATA_VARIABLE}=1 to use the role of an instance or container"
            )),
            (403, Some(_)) => Some(
                "check the AWS credentials, their IAM permissions (see docs/cache.md), and that the cache exists"
                    .into(),
            ),
            (300..500, _) => Some("check the bucket name, the region and the AWS credentials".into()),
            _ => None,
        }
    }

    fn list_entries(&self, fetch_text: FetchText) -> Result<Vec<StoredEntry>> {
        let mut entries = Vec::new();
        let mut continuation_token = None;
        loop {
            let xml = fetch_text(&|| self.build_listing_request(continuation_token.as_deref()))?;
            let page = parse_listing_page(&xml, &self.prefix)?;
            entries.extend(page.entries);
            if page.continuation_token.is_none() {
                return Ok(entries);
            }
            ensure!(page.continuation_token != continuation_token, "the bucket listing repeats its continuation token");
            continuation_token = page.continuation_token;
        }
    }
}

fn find_corrected_region(response: &ErrorResponse) -> Option<&str> {
    let is_region_error = matches!(response.status.as_u16(), 301 | 307 | 400);
    response.bucket_region.as_deref().filter(|region| is_region_error && is_valid_region(region))
}

/// The region becomes part of a host name, so it must not contain delimiters.
fn is_valid_region(region: &str) -> bool {
    !region.is_empty() && region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// In a host name, a dot would not match AWS's certificate, and an uppercase letter would name another bucket.
fn select_aws_url_style(bucket_name: &str) -> UrlStyle {
    let is_dns_label = bucket_name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if is_dns_label { UrlStyle::VirtualHost } else { UrlStyle::Path }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fetch::http::StatusCode;

    fn create_aws_bucket(name: &str) -> S3Bucket {
        let region = Mutex::new("r-1".into());
        S3Bucket { name: name.into(), prefix: String::new(), custom_endpoint: None, region, credentials: None }
    }

    fn build_marker_url(bucket: &S3Bucket) -> String {
        bucket.build_request(&Method::GET, Entry::Format, None).unwrap().url.into()
    }

    #[test]
    fn the_url_preserves_the_bucket_name() {
        for (name, expected) in [
            ("arm-7", "https://arm-7.s3.r-1.amazonaws.com/tcstore-cache"),
            ("arm.7", "https://s3.r-1.amazonaws.com/arm.7/tcstore-cache"),
            ("Arm_7", "https://s3.r-1.amazonaws.com/Arm_7/tcstore-cache"),
        ] {
            assert_eq!(build_marker_url(&create_aws_bucket(name)), expected);
        }
    }

    #[test]
    fn only_a_valid_region_changes_the_host() {
        let bucket = create_aws_bucket("b");
        for (region, expected) in [("r-2", true), ("other.example/", false), ("", false)] {
            let status = StatusCode::MOVED_PERMANENTLY;
            let response = ErrorResponse { status, reason: None, bucket_region: Some(region.into()) };
            assert_eq!(bucket.apply_correction(&response), expected);
            assert_eq!(build_marker_url(&bucket), "https://b.s3.r-2.amazonaws.com/tcstore-cache");
        }
    }

    #[test]
    fn an_upload_above_the_aws_limit_is_rejected() {
        let bucket = create_aws_bucket("b");
        assert!(bucket.check_upload_size(Entry::Format, 5 << 30).is_ok());
        assert!(bucket.check_upload_size(Entry::Format, (5 << 30) + 1).is_err());
    }
}
