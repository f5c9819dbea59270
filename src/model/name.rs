use super::limits::MAX_NAME_BYTES;
use std::{fmt, ops::Deref, str::FromStr, sync::Arc};

/// The name of a stage, output or source: safe as a file name, in a URL and in a shell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Arc<str>);

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a valid name: use 1 to {MAX_NAME_BYTES} letters, digits and `+-._~`, \
     and start with a letter, a digit or `_`"
)]
pub struct ParseNameError(String);

fn is_valid_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+-._~".contains(c)
}

fn is_valid_first_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl Name {
    /// The name of a stage's main output.
    pub fn out() -> Self {
        Self("out".into())
    }

    /// Converts arbitrary `text`, such as the last segment of a URL, to the closest valid name.
    pub fn sanitise(text: &str) -> Self {
        let chars = text.chars().skip_while(|&c| !is_valid_first_character(c)).take(MAX_NAME_BYTES);
        let name: String = chars.map(|c| if is_valid_character(c) { c } else { '_' }).collect();
        Self(if name.is_empty() { "source".into() } else { name.into() })
    }
}

impl FromStr for Name {
    type Err = ParseNameError;

    fn from_str(text: &str) -> Result<Self, ParseNameError> {
        if text.len() <= MAX_NAME_BYTES
            && text.starts_with(is_valid_first_character)
            && text.chars().all(is_valid_character)
        {
            Ok(Self(text.into()))
        } else {
            Err(ParseNameError(text.chars().take(2 * MAX_NAME_BYTES).collect()))
        }
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

super::serde_text::serde_as_text!(Name);

/// Whether `name` is a valid shell variable name.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
