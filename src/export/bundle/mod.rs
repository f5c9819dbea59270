//! A bundle contains everything that an attribute is built from. `store-layout.md` specifies the format.

mod create;
mod import;
pub(crate) mod index;
mod recipes;

pub use create::{BundleTarget, create_bundle};
pub use import::Bundle;
