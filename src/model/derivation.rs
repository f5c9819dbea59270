use super::{
    hash::Sha256,
    name::Name,
    tree::{Blob, Node, Tree, TreeError, TreePath},
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::PathBuf, time::Duration};

/// A derivation's index in its graph. A stage's inputs always have smaller indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StageId(pub usize);

/// One output of one stage.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Input {
    pub stage: StageId,
    pub output: Name,
}

impl From<StageId> for Input {
    fn from(stage: StageId) -> Self {
        Self { stage, output: Name::out() }
    }
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Derivation {
    pub name: Name,
    pub kind: Kind,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Script(Script),
    Fetch(Fetch),
    Unpack(Unpack),
    Merge(Merge),
    Local(LocalSource),
    Sysroot(SysrootSource),
    /// Files given by value. With `is_file`, a single file that has the stage's name.
    Files {
        entries: BTreeMap<TreePath, Literal>,
        is_file: bool,
    },
}

/// A file or directory that a recipe passed to `local`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LocalSource {
    /// Canonical.
    pub path: PathBuf,
    pub is_file: bool,
    /// Globs for the paths to omit, relative to `path`.
    pub exclude: Vec<String>,
    /// The parent of the user's `defs/`. Outside a Git repository, the search for `.gitignore` files ends here.
    pub project_directory: Option<PathBuf>,
}

/// The root file system that a recipe passed to `sysroot_tree`.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SysrootSource {
    /// A directory or an archive on this machine.
    Path {
        path: PathBuf,
        /// Where a source bundle has its copy, relative to `defs/`.
        bundled_path: String,
    },
    /// The union of these outputs.
    Parts(Vec<Input>),
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Script {
    pub text: String,
    pub env: BTreeMap<String, String>,
    /// The inputs, by absolute mount point.
    pub mounts: BTreeMap<String, Input>,
    pub outputs: Vec<Name>,
    pub refs: Vec<Input>,
    pub strip: Strip,
    /// Globs for programs and libraries from which only debug data is stripped.
    pub keep_symbols: Vec<String>,
    pub limits: TimeLimits,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TimeLimits {
    pub total: Option<Duration>,
    pub silence: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Strip {
    No,
    Yes,
    /// Keep the debug data in the output [`DEBUG_OUTPUT`].
    Split,
}

impl Strip {
    pub fn name(self) -> &'static str {
        match self {
            Self::No => "no",
            Self::Yes => "yes",
            Self::Split => "split",
        }
    }
}

pub const DEBUG_OUTPUT: &str = "debug";

/// The directory in the sandbox to which a script writes `output`.
pub fn format_output_mount_point(output: &str) -> String {
    if output == "out" { "/out".into() } else { format!("/out-{output}") }
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fetch {
    pub sha256: Sha256,
    pub urls: Vec<String>,
    pub debian: Option<DebianFile>,
}

/// A file in Debian's archive.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DebianFile {
    pub suite: Name,
    /// The binary package for a `.deb`, else the source package.
    pub package: Name,
    /// Relative to the archive's root: `pool/main/...`.
    pub path: TreePath,
    /// A timestamp at which the archive had the file, in the snapshot service's format.
    pub snapshot: Name,
    /// Whether the embedded definitions have this file name with the same SHA-256.
    pub is_builtin: bool,
}

#[derive(Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unpack {
    pub archives: Vec<Input>,
    /// The file name of an archive inside the archive, which is unpacked instead.
    pub member: Option<String>,
    /// The top-level directory to strip. By default, a sole top-level directory is stripped.
    pub drop: Option<TreePath>,
    pub only: Vec<String>,
    pub exclude: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Merge {
    pub parts: Vec<(TreePath, Input)>,
    /// If set, every link and needed library must resolve inside the merge, except these libraries.
    pub needs_only: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Literal {
    File {
        #[serde(with = "super::serde_base64")]
        bytes: Vec<u8>,
        executable: bool,
    },
    Link(PathBuf),
}

pub fn build_literal_tree(entries: &BTreeMap<TreePath, Literal>) -> Result<Tree, TreeError> {
    let mut tree = Tree::default();
    for (path, literal) in entries {
        let node = match literal {
            Literal::File { bytes, executable } => Node::File(Blob::of(bytes, *executable)),
            Literal::Link(target) => Node::Link(target.clone()),
        };
        tree.insert(path.clone(), node)?;
    }
    Ok(tree)
}

impl Derivation {
    pub fn inputs(&self) -> Vec<&Input> {
        match &self.kind {
            Kind::Script(script) => script.mounts.values().chain(&script.refs).collect(),
            Kind::Unpack(unpack) => unpack.archives.iter().collect(),
            Kind::Merge(_) => self.refs(),
            Kind::Sysroot(SysrootSource::Parts(parts)) => parts.iter().collect(),
            Kind::Fetch(_) | Kind::Local(_) | Kind::Files { .. } | Kind::Sysroot(SysrootSource::Path { .. }) => {
                Vec::new()
            }
        }
    }

    /// The inputs that its outputs refer to.
    pub fn refs(&self) -> Vec<&Input> {
        match &self.kind {
            Kind::Script(script) => script.refs.iter().collect(),
            Kind::Merge(merge) => merge.parts.iter().map(|(_, part)| part).collect(),
            _ => Vec::new(),
        }
    }

    pub fn outputs(&self) -> Vec<Name> {
        match &self.kind {
            Kind::Script(script) => script.outputs.clone(),
            _ => vec![Name::out()],
        }
    }

    /// The name in the store of one of its outputs.
    pub fn output_name(&self, output: &Name) -> Name {
        match &**output {
            "out" => self.name.clone(),
            _ => Name::sanitise(&format!("{}-{output}", self.name)),
        }
    }

    /// Whether its output is a directory with one file, which is mounted as that file.
    pub fn is_file(&self) -> bool {
        matches!(
            self.kind,
            Kind::Fetch(_) | Kind::Local(LocalSource { is_file: true, .. }) | Kind::Files { is_file: true, .. }
        )
    }

    pub fn is_script(&self) -> bool {
        matches!(self.kind, Kind::Script(_))
    }

    pub fn kind_name(&self) -> &'static str {
        match self.kind {
            Kind::Script(_) => "script",
            Kind::Fetch(_) => "fetch",
            Kind::Unpack(_) => "unpack",
            Kind::Merge(_) => "merge",
            Kind::Sysroot(_) => "sysroot",
            Kind::Local(_) | Kind::Files { .. } => "files",
        }
    }
}
