use std::{fmt, str::FromStr};

#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not a {algorithm} hash, which is 64 hexadecimal digits")]
pub struct ParseHashError {
    text: String,
    algorithm: &'static str,
}

macro_rules! define_hash_type {
    ($(#[$doc:meta])* $type:ident, $algorithm:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(pub [u8; 32]);

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&blake3::Hash::from_bytes(self.0).to_hex())
            }
        }

        impl FromStr for $type {
            type Err = ParseHashError;

            fn from_str(text: &str) -> Result<Self, ParseHashError> {
                match blake3::Hash::from_hex(text) {
                    Ok(hash) => Ok(Self(hash.into())),
                    Err(_) => Err(ParseHashError { text: text.to_owned(), algorithm: $algorithm }),
                }
            }
        }

        super::serde_text::serde_as_text!($type);
    };
}

define_hash_type!(
    /// A BLAKE3 hash: of a file, a tree or a key.
    Hash,
    "BLAKE3"
);
define_hash_type!(
    /// The checksum of a download. It is SHA-256 because upstream projects publish that.
    Sha256,
    "SHA-256"
);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

/// The hash of everything that determines a stage's outputs.
pub type Key = Hash;
