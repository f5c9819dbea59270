//! Plain data: names, hashes, trees, derivations and keys. No I/O.

mod action;
mod derivation;
mod diagnostic;
pub mod globs;
#[cfg(test)]
mod golden_tests;
mod graph;
mod hash;
mod key;
pub mod limits;
mod name;
mod output;
pub mod secret;
mod serde_base64;
mod serde_text;
mod source_name;
mod text;
mod tree;
pub mod url_password;

pub use action::*;
pub use derivation::*;
pub use diagnostic::Diagnostic;
pub use graph::Graph;
pub use hash::{Hash, Key, Sha256};
pub use key::KeyFields;
pub use name::{Name, is_variable_name};
pub use output::{Output, OutputId, Record};
pub(crate) use serde_text::serde_as_text;
pub use source_name::derive_source_name;
pub use text::{strip_control_characters, suggest_similar};
pub use tree::{Blob, EPOCH, Node, Tree, TreeError, TreePath};
