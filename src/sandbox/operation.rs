//! The steps of a sandbox's setup. They run in a child that shares tcstore's memory, so executing
//! one must not allocate: the child could be killed while it holds the allocator's lock.

use nix::{
    Result,
    errno::Errno,
    fcntl::{AT_FDCWD, OFlag, open},
    mount::{MntFlags, MsFlags, mount, umount2},
    sys::stat::Mode,
    unistd,
};
use std::{
    ffi::{CStr, CString},
    fmt,
};

const NONE: Option<&CStr> = None;

pub enum Operation {
    CreateDirectory(CString),
    CreateSymlink {
        path: CString,
        target: CString,
    },
    WriteFile {
        path: CString,
        content: Vec<u8>,
    },
    Mount {
        filesystem_type: &'static CStr,
        mount_point: CString,
        flags: MsFlags,
        options: CString,
    },
    BindMount {
        source: CString,
        mount_point: CString,
    },
    /// Adds `MOUNT_ATTR_*` flags. Unlike a remount, this preserves the flags that the kernel has locked.
    SetMountAttributes {
        mount_point: CString,
        attributes: u64,
    },
    /// Makes the mount at `new_root` the root, and moves the previous root to `old_root`.
    PivotRoot {
        new_root: CString,
        old_root: CString,
    },
    /// Unmounts the previous root and removes its mount point.
    DetachOldRoot(CString),
    /// Calls a function. The string describes it for error messages.
    Call(&'static str, fn() -> Result<()>),
    /// Ignores a failure, for example on a kernel that lacks the feature.
    Optional(Box<Operation>),
}

impl Operation {
    pub fn execute(&self) -> Result<()> {
        match self {
            Self::CreateDirectory(path) => unistd::mkdir(&**path, Mode::from_bits_truncate(0o755)),
            Self::CreateSymlink { path, target } => unistd::symlinkat(&**target, AT_FDCWD, &**path),
            Self::WriteFile { path, content } => write_file(path, content),
            Self::Mount { filesystem_type, mount_point, flags, options } => {
                mount(Some(*filesystem_type), &**mount_point, Some(*filesystem_type), *flags, Some(&**options))
            }
            Self::BindMount { source, mount_point } => {
                mount(Some(&**source), &**mount_point, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)
            }
            Self::SetMountAttributes { mount_point, attributes } => set_mount_attributes(mount_point, *attributes),
            Self::PivotRoot { new_root, old_root } => {
                unistd::pivot_root(&**new_root, &**old_root)?;
                unistd::chdir(c"/")
            }
            Self::DetachOldRoot(mount_point) => {
                umount2(&**mount_point, MntFlags::MNT_DETACH)?;
                unistd::unlinkat(AT_FDCWD, &**mount_point, unistd::UnlinkatFlags::RemoveDir)
            }
            Self::Call(_, function) => function(),
            Self::Optional(operation) => operation.execute().or(Ok(())),
        }
    }
}

fn write_file(path: &CStr, mut content: &[u8]) -> Result<()> {
    let file = open(path, OFlag::O_WRONLY | OFlag::O_CREAT, Mode::from_bits_truncate(0o444))?;
    while !content.is_empty() {
        content = &content[unistd::write(&file, content)?..];
    }
    Ok(())
}

/// Neither nix nor rustix wraps `mount_setattr`.
fn set_mount_attributes(mount_point: &CStr, attributes: u64) -> Result<()> {
    let request = libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: 0, userns_fd: 0 };
    // SAFETY: the path is NUL-terminated, and the size is that of `request`.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, mount_point.as_ptr(), 0, &request, size_of_val(&request))
    })
    .map(drop)
}

/// Completes the phrase "cannot ...".
impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CreateDirectory(path) | Self::CreateSymlink { path, .. } => write!(f, "create {path:?}"),
            Self::WriteFile { path, .. } => write!(f, "write {path:?}"),
            Self::Mount { filesystem_type, mount_point, .. } => {
                write!(f, "mount {filesystem_type:?} at {mount_point:?}")
            }
            Self::BindMount { source, mount_point } => write!(f, "mount {source:?} at {mount_point:?}"),
            Self::SetMountAttributes { mount_point, .. } => write!(f, "set the mount attributes of {mount_point:?}"),
            Self::PivotRoot { .. } => write!(f, "change the root directory"),
            Self::DetachOldRoot(_) => write!(f, "unmount the host's file systems"),
            Self::Call(description, _) => write!(f, "{description}"),
            Self::Optional(operation) => operation.fmt(f),
        }
    }
}
