use serde::{Serialize, Serializer};
use std::{
    fmt,
    ops::Deref,
    path::{Path, PathBuf},
};

/// A path in a report. Bytes that are not UTF-8 are replaced when it is serialised or displayed.
#[derive(Clone, Debug)]
pub struct ReportPath(pub PathBuf);

impl Deref for ReportPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl fmt::Display for ReportPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl Serialize for ReportPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
