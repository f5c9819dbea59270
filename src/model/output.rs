use super::{
    hash::{Hash, Key},
    name::Name,
};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{
        Write, {self},
    },
    str::FromStr,
};

const ID_BYTES: usize = 20;

/// `<hash>-<name>`: the file name of an output in the store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OutputId {
    pub hash: [u8; ID_BYTES],
    pub name: Name,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not the name of an output, which is 40 hexadecimal digits, `-` and a name")]
pub struct ParseOutputIdError(String);

impl fmt::Display for OutputId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", hex::encode(self.hash), self.name)
    }
}

impl FromStr for OutputId {
    type Err = ParseOutputIdError;

    fn from_str(text: &str) -> Result<Self, ParseOutputIdError> {
        let parse = || {
            let (hash, name) = text.split_once('-')?;
            Some(Self { hash: hex::FromHex::from_hex(hash).ok()?, name: name.parse().ok()? })
        };
        parse().ok_or_else(|| ParseOutputIdError(text.to_owned()))
    }
}

super::serde_text::serde_as_text!(OutputId);

/// The machine-independent description of an output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub name: Name,
    pub digest: Hash,
    /// The total size of its files, in bytes.
    pub size: u64,
    pub refs: BTreeSet<OutputId>,
}

impl Output {
    pub fn compute_id(&self) -> OutputId {
        let mut text = format!("tcstore output\n{}\n{}\n", self.digest, self.name);
        for reference in &self.refs {
            let _ = writeln!(text, "{reference}");
        }
        let Hash(hash) = Hash::of(text.as_bytes());
        OutputId { hash: std::array::from_fn(|index| hash[index]), name: self.name.clone() }
    }
}

/// The outputs of the stage with this key. For a reproducible stage, every builder writes an identical record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub key: Key,
    pub outputs: BTreeMap<Name, Output>,
}
