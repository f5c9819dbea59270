//! Compares the type, executable bit and link target of directory entries and archive members.

use super::{
    escape,
    report::{Cause, Finding, Side},
};

#[derive(Debug, PartialEq)]
pub enum EntryKind {
    File { executable: bool },
    Directory,
    Symlink(Vec<u8>),
    HardLink(Vec<u8>),
    Special(&'static str),
}

impl EntryKind {
    /// Only the owner's executable bit is compared. The other bits depend on the umask, and the store resets them.
    pub fn from_file_mode(mode: u32) -> Self {
        Self::File { executable: mode & 0o100 != 0 }
    }

    pub fn is_file(&self) -> bool {
        matches!(self, Self::File { .. })
    }

    fn to_description(&self) -> String {
        match self {
            Self::File { executable: true } => "executable file".into(),
            Self::File { executable: false } => "plain file".into(),
            Self::Directory => "directory".into(),
            Self::Symlink(target) => format!("symlink to {}", escape::escape_name(target)),
            Self::HardLink(target) => format!("hard link to {}", escape::escape_name(target)),
            Self::Special(kind) => (*kind).into(),
        }
    }

    pub fn report_unmatched(&self, side: Side) -> Finding {
        Finding::new_unmatched(Cause::AddedOrRemoved, &format!("{}, ", self.to_description()), side)
    }
}

pub fn compare_kinds(kinds: [&EntryKind; 2]) -> Option<Finding> {
    let finding = match kinds {
        [a, b] if a == b => return None,
        [EntryKind::File { .. }, EntryKind::File { .. }] => Finding::new(Cause::Mode, "the executable bit"),
        [EntryKind::Symlink(_), EntryKind::Symlink(_)] | [EntryKind::HardLink(_), EntryKind::HardLink(_)] => {
            Finding::new(Cause::LinkTarget, "")
        }
        _ => Finding::new(Cause::FileType, ""),
    };
    Some(finding.with_values(kinds.map(EntryKind::to_description)))
}
