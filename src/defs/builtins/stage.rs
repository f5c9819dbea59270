//! Helpers for the builtin functions that create stages.

use crate::{
    defs::{loader::Loader, stage_value::StageValue},
    model::{Derivation, Kind, Name, limits, secret::contains_secret_key, url_password::contains_url_password},
};
use anyhow::{Result, ensure};
use starlark::values::list_or_tuple::UnpackListOrTuple;
use std::fmt::Display;

pub type List<T> = UnpackListOrTuple<T>;

pub fn add_stage(loader: &Loader, name: Name, kind: Kind) -> Result<StageValue> {
    let mut graph = loader.graph.borrow_mut();
    ensure!(
        graph.stage_count() < limits::MAX_STAGES,
        "the number of stages exceeds the limit of {}",
        limits::MAX_STAGES
    );
    let stage = graph.add_stage(Derivation { name, kind });
    Ok(StageValue::new(&graph, stage.into()))
}

/// Fails if `content`, which will be stored, contains a secret key or a URL with a password.
pub fn ensure_no_secrets(description: impl Display, content: impl AsRef<[u8]>) -> Result<()> {
    let content = content.as_ref();
    ensure!(!contains_secret_key(content), "{description} contains a secret key, which must not be stored");
    ensure!(
        !contains_url_password(content),
        "{description} contains a URL with a password, which must not be stored; only `fetch` accepts such a URL"
    );
    Ok(())
}
