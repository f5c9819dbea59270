use crate::{
    cli::{
        args::PublishArgs,
        format::format_size,
        print::{print_lines, print_to_stderr, print_warning},
        progress::Verbosity,
        session::Session,
        signals::spawn_termination_handler,
        units,
    },
    workspace::{self, BoundServer, ServeSettings, ServedContent, ServerEvent, ShutdownHandle, TlsFiles},
};
use anyhow::Result;
use clap::Args;
use serde_json::json;
use std::{path::PathBuf, process::ExitCode};

const EXAMPLES: &str = "\
Example:
  tcstore key generate team
  tcstore serve pkgs/cross/aarch64/gcc --key team.key";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Serve {
    /// The attributes to serve [default on loopback: --all-roots]
    #[arg(value_name = "ATTR", group = "selection")]
    attrs: Vec<String>,
    /// Serve every root of the store, such as each project's ./result link, including future ones
    #[arg(long, group = "selection")]
    all_roots: bool,
    /// Serve uploads and nothing from the store
    #[arg(long, group = "selection", conflicts_with = "all")]
    uploads_only: bool,
    /// The address and port, such as 0.0.0.0:8080; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Also serve every build-time dependency that the store has, sources included
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    publish: PublishArgs,
    /// Serve HTTPS with this certificate chain, in PEM
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key [default: in the certificate's file]
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Require the token in this file for downloads [default: the one in TCSTORE_READ_TOKEN, if any]
    #[arg(long, value_name = "FILE")]
    read_token_file: Option<PathBuf>,
    /// Accept uploads with the token in this file [default: the one in TCSTORE_WRITE_TOKEN, if any]
    #[arg(long, value_name = "FILE")]
    write_token_file: Option<PathBuf>,
    /// Accept tokens without TLS on an address other than loopback
    #[arg(long)]
    allow_plaintext_tokens: bool,
    /// The directory for uploads [default: uploads/ in the store]
    #[arg(long, value_name = "DIR")]
    uploads: Option<PathBuf>,
    /// Accept only uploaded records that this public key has signed; repeat for more keys
    #[arg(long, value_name = "KEY")]
    trust: Vec<String>,
    /// The size limit of an uploaded output, both compressed and unpacked
    #[arg(long, value_name = "SIZE", default_value = "8G", value_parser = units::parse_size)]
    max_upload: u64,
}

impl Serve {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let content_heading = self.describe_content();
        let is_quiet = session.verbosity == Verbosity::Quiet;
        let bound_server =
            workspace::bind_server(&session.workspace, self.into_settings(), move |event| match event {
                ServerEvent::RequestLog(_) if is_quiet => {}
                ServerEvent::RequestLog(lines) => print_to_stderr(lines.trim_end()),
                ServerEvent::Warning(message) => print_warning(message),
            })?;
        // Installed before the URL is printed, because the parent process may then send a signal immediately.
        let shutdown = ShutdownHandle::default();
        let handle = shutdown.clone();
        spawn_termination_handler(move || handle.request_shutdown())?;

        let url = bound_server.server.get_url()?;
        print_to_stderr(content_heading);
        for attribute in &bound_server.server.catalog().attributes {
            print_to_stderr(format!("  {} ({})", attribute.attr, format_size(attribute.output.size)));
        }
        print_to_stderr(describe_access(&bound_server));
        print_to_stderr(format!("listening on {url}, signing with {}", bound_server.public_key));
        let result = if session.is_json {
            json!({ "url": url, "public_key": bound_server.public_key }).to_string()
        } else {
            url
        };
        // A closed standard output must not stop the server.
        let _ = print_lines([result]);
        bound_server.server.run(shutdown)?;
        Ok(ExitCode::SUCCESS)
    }

    fn into_settings(self) -> ServeSettings {
        let content = if self.all_roots {
            ServedContent::AllRoots
        } else if self.uploads_only {
            ServedContent::UploadsOnly
        } else if self.attrs.is_empty() {
            ServedContent::Unspecified
        } else {
            ServedContent::Attrs(self.attrs)
        };
        let tls = self.tls_cert.map(|certificate_chain| TlsFiles {
            private_key: self.tls_key.unwrap_or_else(|| certificate_chain.clone()),
            certificate_chain,
        });
        ServeSettings {
            listen_address: self.listen,
            content,
            includes_all: self.all,
            publish: self.publish.into_settings(),
            tls,
            read_token_file: self.read_token_file,
            write_token_file: self.write_token_file,
            allow_plaintext_tokens: self.allow_plaintext_tokens,
            upload_directory: self.uploads,
            trusted_keys: self.trust,
            max_upload_bytes: self.max_upload,
        }
    }

    fn describe_content(&self) -> String {
        let roots = if self.attrs.is_empty() { "the store's roots, present and future" } else { "these attributes" };
        if self.uploads_only {
            "serving nothing from the store".into()
        } else if self.all {
            format!("serving the files and build logs of every stage, sources included, of {roots}:")
        } else {
            format!(
                "of sources and build-time dependencies, only names, sizes and hashes are served\n\
                 serving the files and build logs of the closures of {roots}:"
            )
        }
    }
}

fn describe_access(bound_server: &BoundServer) -> String {
    let readers = if bound_server.has_read_token { "clients with a token" } else { "anyone who can connect" };
    let uploads = match &bound_server.upload_directory {
        Some(directory) => format!("need the write token, are stored in {} and are all served", directory.display()),
        None => "are disabled".into(),
    };
    format!("readable by {readers}\nuploads {uploads}")
}
