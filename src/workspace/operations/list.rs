use crate::{
    defs::Listing,
    model::{Diagnostic, suggest_similar},
    workspace::{evaluation::evaluate_listing, state::Workspace},
};
use anyhow::{Result, bail};
use serde::Serialize;

/// The result of [`list_attrs`].
#[derive(Serialize)]
#[serde(transparent)]
pub struct ListReport {
    /// The attributes of the files that evaluate, sorted.
    pub attrs: Vec<String>,
    /// The errors of the files that do not.
    #[serde(skip)]
    pub errors: Vec<anyhow::Error>,
}

/// Lists the attributes that start with `prefix`.
pub fn list_attrs(workspace: &Workspace, prefix: &str) -> Result<ListReport> {
    let Listing { attrs, errors } = evaluate_listing(workspace, prefix)?;
    if attrs.is_empty() && errors.is_empty() {
        let all_attrs = evaluate_listing(workspace, "")?.attrs;
        let mut groups: Vec<_> =
            all_attrs.iter().filter_map(|attr| Some(attr.rsplit_once('/')?.0.to_owned())).collect();
        groups.dedup();
        let hint = suggest_similar(prefix, groups).unwrap_or("`tcstore list` shows them all".into());
        bail!(Diagnostic::input(format!("no attribute starts with `{prefix}`")).hint(hint));
    }
    Ok(ListReport { attrs, errors })
}
