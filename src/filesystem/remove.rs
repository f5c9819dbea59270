//! Removes anything that a build can create, including unreadable directories and nesting of any depth. It therefore
//! does not recurse, build long paths, or keep a descriptor for each level.

use nix::{
    NixPath,
    dir::{Dir, Type},
    errno::Errno,
    fcntl::{AT_FDCWD, OFlag},
    sys::stat::{FchmodatFlags, Mode, fchmod, fchmodat, fstat},
    unistd::{UnlinkatFlags, unlinkat},
};
use std::{ffi::CString, io, os::fd::AsFd, path::Path};

const OPEN_FLAGS: OFlag = OFlag::O_DIRECTORY.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);

/// A directory on the path from the top of the tree to the current directory.
struct StackFrame {
    device_and_inode: (u64, u64),
    /// The last one is being emptied.
    subdirectories: Vec<CString>,
}

/// Removes a file or a directory tree, without following symlinks. A missing `path` is not an error.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    let result = match unlinkat(AT_FDCWD, path, UnlinkatFlags::RemoveDir) {
        Err(Errno::ENOTDIR) => unlinkat(AT_FDCWD, path, UnlinkatFlags::NoRemoveDir),
        Err(Errno::ENOTEMPTY | Errno::EEXIST) => {
            // The directory stays open until it is unlinked, so that its blocks are not freed under its parent's lock.
            empty_directory(path).and_then(|_directory| unlinkat(AT_FDCWD, path, UnlinkatFlags::RemoveDir))
        }
        result => result,
    };
    match result {
        Ok(()) | Err(Errno::ENOENT | Errno::ENOTDIR) => Ok(()),
        Err(errno) => {
            let error = io::Error::from(errno);
            Err(io::Error::new(error.kind(), format!("cannot remove {}: {error}", path.display())))
        }
    }
}

/// Like [`remove_tree`], but with fewer system calls if `path` is a file.
pub fn remove_file_or_tree(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path).or_else(|_| remove_tree(path))
}

/// Returns the emptied directory, still open.
fn empty_directory(path: &Path) -> nix::Result<Dir> {
    let (mut directory, top_frame) = open_and_remove_files(AT_FDCWD, path)?;
    let mut stack = vec![top_frame];
    while let Some(frame) = stack.last() {
        if let Some(name) = frame.subdirectories.last() {
            let (child, child_frame) = open_and_remove_files(&directory, name.as_c_str())?;
            directory = child;
            stack.push(child_frame);
            continue;
        }
        stack.pop();
        if let Some(parent_frame) = stack.last_mut()
            && let Some(name) = parent_frame.subdirectories.pop()
        {
            directory = Dir::openat(&directory, c"..", OPEN_FLAGS, Mode::empty())?;
            // If the child was moved concurrently, `..` is a directory outside the tree.
            let status = fstat(&directory)?;
            if (status.st_dev, status.st_ino) != parent_frame.device_and_inode {
                return Err(Errno::ESTALE);
            }
            unlinkat(&directory, name.as_c_str(), UnlinkatFlags::RemoveDir)?;
        }
    }
    Ok(directory)
}

/// Opens the directory `name` in `parent`, and removes all its entries except subdirectories.
fn open_and_remove_files<P: NixPath + ?Sized>(parent: impl AsFd, name: &P) -> nix::Result<(Dir, StackFrame)> {
    let mut directory = match Dir::openat(&parent, name, OPEN_FLAGS, Mode::empty()) {
        Err(Errno::EACCES) => {
            fchmodat(&parent, name, Mode::S_IRWXU, FchmodatFlags::FollowSymlink)?;
            Dir::openat(&parent, name, OPEN_FLAGS, Mode::empty())?
        }
        result => result?,
    };
    let status = fstat(&directory)?;
    if status.st_mode & 0o700 != 0o700 {
        fchmod(&directory, Mode::S_IRWXU)?;
    }
    let entries = directory.iter().map(|entry| entry.map(|entry| (entry.file_name().to_owned(), entry.file_type())));
    let mut subdirectories = Vec::new();
    for (name, file_type) in entries.collect::<nix::Result<Vec<_>>>()? {
        if matches!(name.to_bytes(), b"." | b"..") {
            continue;
        }
        if file_type == Some(Type::Directory) {
            subdirectories.push(name);
            continue;
        }
        match unlinkat(&directory, name.as_c_str(), UnlinkatFlags::NoRemoveDir) {
            // Some file systems do not report the type in a listing.
            Err(Errno::EISDIR) => subdirectories.push(name),
            Err(Errno::ENOENT) => {}
            result => result?,
        }
    }
    Ok((directory, StackFrame { device_and_inode: (status.st_dev, status.st_ino), subdirectories }))
}
