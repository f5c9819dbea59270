//! Glob patterns for the paths in a tree. `*` does not match a slash and `**` does. A pattern that matches a
//! directory also matches its descendants.

use globset::{Error, Glob, GlobBuilder, GlobSet, GlobSetBuilder};

fn parse_glob(pattern: &str) -> Result<Glob, Error> {
    GlobBuilder::new(pattern).literal_separator(true).build()
}

pub fn check_glob(pattern: &str) -> Result<(), Error> {
    parse_glob(pattern).map(drop)
}

pub fn compile_globs(patterns: &[String]) -> Result<GlobSet, Error> {
    let mut builder = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim_end_matches('/');
        builder.add(parse_glob(pattern)?);
        builder.add(parse_glob(&format!("{pattern}/**"))?);
    }
    builder.build()
}
