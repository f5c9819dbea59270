//! The index page: each served attribute with the command that downloads it. It uses no JavaScript.

use super::{
    catalog::ServedAttribute,
    response::{build_response, with_header},
    state::ServerState,
};
use crate::cache::keys::PublicKey;
use axum::{
    http::{HeaderMap, header},
    response::Response,
};
use html_escape::encode_text;

const CONTENT_SECURITY_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";
const EMPTY_NOTICE: &str = "<p>This cache has no attributes yet.";
const TOKEN_NOTICE: &str = "<p>Set <code>TCSTORE_CACHE_TOKEN</code> to your token first.";

pub fn render_index_page(state: &ServerState, request_headers: &HeaderMap) -> Response {
    let get_header = |name| request_headers.get(name).and_then(|value| value.to_str().ok());
    let scheme = if state.is_tls || get_header("x-forwarded-proto") == Some("https") { "https" } else { "http" };
    let url = format!("{scheme}://{}", get_header("host").unwrap_or("localhost"));
    let catalog = state.catalog.current();
    let mut sections: String =
        catalog.attributes.iter().map(|attribute| render_section(attribute, &url, &state.public_key)).collect();
    for (attribute, signed) in state.uploads.iter().flat_map(|uploads| uploads.list_attributes()) {
        if !catalog.attributes.contains(&attribute)
            && let Some(signer) = signed.signers().next()
        {
            sections.push_str(&render_section(&attribute, &url, signer));
        }
    }
    let page = format!(
        include_str!("page.html"),
        public_key = encode_text(&state.public_key.to_string()),
        token_notice = if state.access.is_private() { TOKEN_NOTICE } else { "" },
        sections = if sections.is_empty() { EMPTY_NOTICE } else { &sections },
    );
    let response = build_response("text/html; charset=utf-8", page);
    with_header(response, header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY)
}

fn render_section(ServedAttribute { attr, output }: &ServedAttribute, url: &str, signer: &PublicKey) -> String {
    let command = format!("tcstore realise {} --from {} --trust {signer}", quote_argument(attr), quote_argument(url));
    format!(
        "<section><h2>{}</h2><span>{} unpacked</span><pre>{}</pre></section>\n",
        encode_text(attr),
        indicatif::BinaryBytes(output.size),
        encode_text(&command)
    )
}

/// Users paste the command into an interactive shell, where quoting does not neutralise control characters.
fn quote_argument(text: &str) -> String {
    shlex::try_quote(&text.replace(char::is_control, "")).unwrap_or_default().into_owned()
}
