//! Gives `reqsign` access to the environment, files, processes, HTTP and cryptography. Every operation blocks.

use crate::{
    fetch::{
        http::{Request, RequestBody, RetryPolicy},
        kill_on_parent_exit,
    },
    filesystem,
};
use anyhow::{Context as _, anyhow};
use bytes::Bytes;
use reqsign_core::{CommandExecute, CommandOutput, Context, Env, FileRead, HttpSend, Result, crypto::CryptoProvider};
use ring::{digest, hmac};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};
use ureq::http;

#[derive(Debug)]
struct BlockingAdapter;

pub fn create_context() -> Context {
    Context::new()
        .with_env(BlockingAdapter)
        .with_file_read(BlockingAdapter)
        .with_command_execute(BlockingAdapter)
        .with_http_send(BlockingAdapter)
        .with_crypto(BlockingAdapter)
}

/// Runs one of `reqsign`'s futures on this thread.
pub fn block_on<T>(future: impl Future<Output = Result<T>>) -> anyhow::Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread().build()?.block_on(future)?)
}

/// Empty variables count as unset, because CI systems set an unavailable secret to the empty string.
impl Env for BlockingAdapter {
    fn var(&self, name: &str) -> Option<String> {
        std::env::var(name).ok().filter(|value| !value.is_empty())
    }

    fn vars(&self) -> HashMap<String, String> {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        names.filter_map(|name| self.var(&name).map(|value| (name, value))).collect()
    }

    fn home_dir(&self) -> Option<PathBuf> {
        std::env::home_dir()
    }
}

impl FileRead for BlockingAdapter {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        let text = filesystem::read_text(Path::new(path))?;
        Ok(text.with_context(|| format!("{path} does not exist"))?.into_bytes())
    }
}

impl CommandExecute for BlockingAdapter {
    async fn command_execute<'a>(&'a self, program: &'a str, arguments: &'a [&'a str]) -> Result<CommandOutput> {
        let mut command = Command::new(program);
        // A `credential_process` writes its prompts and error messages to stderr.
        command.args(arguments).stderr(Stdio::inherit());
        let output = kill_on_parent_exit(&mut command).output();
        let output = output.map_err(|error| anyhow!("cannot run credential_process {program}: {error}"))?;
        Ok(CommandOutput { status: output.status.code().unwrap_or(-1), stdout: output.stdout, stderr: Vec::new() })
    }
}

impl HttpSend for BlockingAdapter {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        Ok(send_credential_request(&request)?)
    }
}

fn send_credential_request(original: &http::Request<Bytes>) -> anyhow::Result<http::Response<Bytes>> {
    let mut request = Request::new(original.method().clone(), original.uri().to_string().parse()?);
    request.headers = original.headers().clone();
    request.body = (!original.method().is_safe()).then_some(RequestBody::Bytes(original.body()));
    // These requests carry secrets in custom headers, which a redirect would forward.
    request.follow_redirects = false;
    // Plain HTTP is for metadata services. Through a proxy it would disclose the credentials, or return the proxy's.
    request.use_proxy = request.url.scheme() == "https";
    let (parts, mut body) = request.send_with_retry(RetryPolicy::CACHE)?.into_parts();
    Ok(http::Response::from_parts(parts, body.read_to_vec()?.into()))
}

/// Role assumption needs SHA-256, and the SSO token cache is named by SHA-1.
impl CryptoProvider for BlockingAdapter {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        convert_to_array(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        convert_to_array(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        convert_to_array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        convert_to_array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }
}

fn convert_to_array<const N: usize>(bytes: impl AsRef<[u8]>) -> Result<[u8; N]> {
    Ok(bytes.as_ref().try_into().context("unexpected digest length")?)
}
