//! A tree of files as a flat, sorted list. The digest of a tree is the hash of that list's
//! encoding, so the stored list (the manifest) lets merges skip hashing and lets `verify` name a
//! corrupt file. A Merkle tree with a node per directory would need extra data for both.

use super::{hash::Hash, limits};
use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fmt,
    io::Write,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// The timestamp of every stored file, and `SOURCE_DATE_EPOCH`: 1980-01-01, the earliest date in the zip format.
pub const EPOCH: u64 = 315_532_800;
const MAX_QUOTED_PATH_CHARACTERS: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error("the path {0:?} escapes the root")]
    EscapesRoot(String),
    #[error("the path {0:?} contains a NUL byte")]
    NulByte(String),
    #[error(
        "the path {0:?} exceeds the limit of {bytes} bytes, {depth} levels or {name} bytes per name",
        bytes = limits::MAX_PATH_BYTES, depth = limits::MAX_TREE_DEPTH, name = limits::MAX_FILE_NAME_BYTES
    )]
    PathTooLong(String),
    #[error("the link `{0}` has a target that is empty, too long or contains a NUL byte")]
    InvalidLinkTarget(TreePath),
    #[error("`{child}` is under `{parent}`, which is not a directory")]
    NotADirectory { child: TreePath, parent: TreePath },
    #[error("`{0}` occurs twice, with different contents")]
    Conflict(TreePath),
    #[error("the tree has more than {} entries", limits::MAX_TREE_ENTRIES)]
    TooManyEntries,
    #[error("the manifest is malformed")]
    MalformedManifest,
}

/// A relative path of bytes, without `.`, `..` or empty components. The empty path is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TreePath(Box<[u8]>);

/// Serialises as a string, which fails for a path that is not UTF-8.
impl serde::Serialize for TreePath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_path().serialize(serializer)
    }
}

impl<'de> serde::Deserialize<'de> for TreePath {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl TreePath {
    pub fn new(path: impl AsRef<[u8]>) -> Result<Self, TreeError> {
        let path = path.as_ref();
        let quote_path = || String::from_utf8_lossy(path).chars().take(MAX_QUOTED_PATH_CHARACTERS).collect();
        let components: Vec<_> = path.split(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b".")).collect();
        if path.starts_with(b"/") || components.contains(&&b".."[..]) {
            return Err(TreeError::EscapesRoot(quote_path()));
        }
        if path.contains(&0) {
            return Err(TreeError::NulByte(quote_path()));
        }
        let joined = components.join(&b'/');
        if joined.len() > limits::MAX_PATH_BYTES
            || components.len() > limits::MAX_TREE_DEPTH
            || components.iter().any(|name| name.len() > limits::MAX_FILE_NAME_BYTES)
        {
            return Err(TreeError::PathTooLong(quote_path()));
        }
        Ok(Self(joined.into()))
    }

    pub fn from_path(path: &Path) -> Result<Self, TreeError> {
        Self::new(path.as_os_str().as_bytes())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The parent directory. The root is its own parent.
    pub fn parent(&self) -> Self {
        Self(self.0[..memchr::memrchr(b'/', &self.0).unwrap_or(0)].into())
    }

    /// Splits the path into its first component and the remainder.
    pub fn split_first_component(&self) -> (Self, Self) {
        match memchr::memchr(b'/', &self.0) {
            Some(slash) => (Self(self.0[..slash].into()), Self(self.0[slash + 1..].into())),
            None => (self.clone(), Self::default()),
        }
    }

    pub fn join(&self, rest: &Self) -> Result<Self, TreeError> {
        if self.is_root() { Ok(rest.clone()) } else { Self::new([&*self.0, &*rest.0].join(&b'/')) }
    }
}

impl AsRef<Path> for TreePath {
    fn as_ref(&self) -> &Path {
        self.as_path()
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", String::from_utf8_lossy(&self.0).escape_debug())
    }
}

/// The identity of a regular file. Equal blobs share an inode in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Blob {
    pub hash: Hash,
    pub size: u64,
    pub executable: bool,
}

impl Blob {
    pub fn of(bytes: &[u8], executable: bool) -> Self {
        Self { hash: Hash::of(bytes), size: bytes.len() as u64, executable }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Directory,
    File(Blob),
    Link(PathBuf),
}

/// Every entry's parent is a directory of the tree, so writing a tree to disk never follows a symlink.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree(BTreeMap<TreePath, Node>);

impl Tree {
    /// Adds an entry and its missing ancestors. Fails if `path` already has a different node.
    pub fn insert(&mut self, path: TreePath, node: Node) -> Result<(), TreeError> {
        if let Some(existing) = self.get(&path) {
            return if *existing == node { Ok(()) } else { Err(TreeError::Conflict(path)) };
        }
        if let Node::Link(target) = &node {
            let target = target.as_os_str().as_bytes();
            if target.is_empty() || target.len() > limits::MAX_LINK_TARGET_BYTES || target.contains(&0) {
                return Err(TreeError::InvalidLinkTarget(path));
            }
        }
        let parent = path.parent();
        match self.get(&parent) {
            Some(Node::Directory) => {}
            Some(_) => return Err(TreeError::NotADirectory { child: path, parent }),
            None => self.insert(parent, Node::Directory)?,
        }
        if self.0.len() >= limits::MAX_TREE_ENTRIES {
            return Err(TreeError::TooManyEntries);
        }
        self.0.insert(path, node);
        Ok(())
    }

    pub fn get(&self, path: &TreePath) -> Option<&Node> {
        if path.is_root() { Some(&Node::Directory) } else { self.0.get(path) }
    }

    /// The entries in byte order, which puts a directory before its descendants.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&TreePath, &Node)> {
        self.0.iter()
    }

    pub fn files(&self) -> impl Iterator<Item = (&TreePath, &Blob)> {
        self.iter().filter_map(|(path, node)| match node {
            Node::File(blob) => Some((path, blob)),
            _ => None,
        })
    }

    pub fn size(&self) -> u64 {
        self.files().map(|(_, blob)| blob.size).fold(0, u64::saturating_add)
    }

    pub fn compute_digest(&self) -> Hash {
        Hash::of(&self.encode_manifest())
    }

    pub fn encode_manifest(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (path, node) in self.iter() {
            let _ = match node {
                Node::Directory => write!(bytes, "d "),
                Node::Link(_) => write!(bytes, "l "),
                Node::File(Blob { hash, size, executable }) => {
                    write!(bytes, "{} {hash} {size} ", if *executable { 'x' } else { 'f' })
                }
            };
            bytes.extend(path.as_bytes().iter().chain(b"\0"));
            if let Node::Link(target) = node {
                bytes.extend(target.as_os_str().as_bytes().iter().chain(b"\0"));
            }
        }
        bytes
    }

    pub fn from_manifest(manifest: &[u8]) -> Result<Self, TreeError> {
        let mut tree = Self::default();
        let mut fields = manifest.split(|&byte| byte == 0);
        while let Some(field) = fields.next().filter(|field| !field.is_empty()) {
            let (path, node) = match field {
                [b'd', b' ', path @ ..] => Some((path, Node::Directory)),
                [b'l', b' ', path @ ..] => {
                    fields.next().map(|target| (path, Node::Link(OsStr::from_bytes(target).into())))
                }
                [kind @ (b'f' | b'x'), b' ', rest @ ..] => parse_file_entry(rest, *kind == b'x'),
                _ => None,
            }
            .ok_or(TreeError::MalformedManifest)?;
            tree.insert(TreePath::new(path)?, node)?;
        }
        Ok(tree)
    }
}

fn parse_file_entry(line: &[u8], executable: bool) -> Option<(&[u8], Node)> {
    let mut fields = line.splitn(3, |&byte| byte == b' ');
    let hash = str::from_utf8(fields.next()?).ok()?.parse().ok()?;
    let size = str::from_utf8(fields.next()?).ok()?.parse().ok()?;
    Some((fields.next()?, Node::File(Blob { hash, size, executable })))
}
