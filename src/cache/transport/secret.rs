//! Bearer tokens.

use crate::model::Diagnostic;
use anyhow::{Result, bail};
use std::fmt;

/// A bearer token. It implements neither `Debug` nor `Display`, so it cannot appear in a message.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// `origin` names the variable or file that `text` came from.
    pub fn new(text: &str, origin: impl fmt::Display) -> Result<Self> {
        let token = text.trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!(
                Diagnostic::input(format!("{origin} is not a valid token: expected one word of printable ASCII"))
                    .hint("generate one with `openssl rand -hex 32`")
            );
        }
        Ok(Self(token.to_owned()))
    }

    pub(in crate::cache) fn expose_secret(&self) -> &str {
        &self.0
    }
}

/// Whether requests to an HTTP cache carry the user's token.
#[derive(Clone, Default)]
pub enum TokenDecision {
    /// The user has not set a token.
    #[default]
    Unset,
    Send(Secret),
    /// The user has set a token that is not sent to this cache. `hint` is shown if the server requires one.
    Withhold {
        hint: String,
    },
}
