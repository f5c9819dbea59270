//! Resolves paths, and finds the file systems that they are on.

use nix::sys::statfs::{NFS_SUPER_MAGIC, statfs};
use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
use std::{
    io,
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
};

/// Linux's limit for one path lookup.
const MAX_SYMLINKS: usize = 40;

/// Like [`Path::canonicalize`], but `path` need not exist and may contain dangling symlinks. The result is where a file
/// created at `path` would be, once its missing directories were created.
pub fn resolve_path(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    push_resolved(&mut resolved, &std::path::absolute(path)?, &mut 0)?;
    Ok(resolved)
}

/// Returns the path of `target` from `directory`. Both must have the same base, and no symlinks or `..` components.
pub fn make_relative(target: &Path, directory: &Path) -> PathBuf {
    let common_count = directory.iter().zip(target).take_while(|(left, right)| left == right).count();
    let parents = std::iter::repeat_n("..".as_ref(), directory.iter().count() - common_count);
    let relative: PathBuf = parents.chain(target.iter().skip(common_count)).collect();
    if relative.as_os_str().is_empty() { ".".into() } else { relative }
}

fn push_resolved(resolved: &mut PathBuf, path: &Path, symlink_count: &mut usize) -> io::Result<()> {
    for component in path.components().filter(|component| *component != Component::CurDir) {
        if component == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(component);
        if let Ok(target) = resolved.read_link() {
            *symlink_count += 1;
            if *symlink_count > MAX_SYMLINKS {
                return Err(io::Error::from_raw_os_error(libc::ELOOP));
            }
            resolved.pop();
            push_resolved(resolved, &target, symlink_count)?;
        }
    }
    Ok(())
}

pub fn is_mount_point(path: &Path) -> bool {
    if let Ok(status) = statx(CWD, path, AtFlags::NO_AUTOMOUNT, StatxFlags::empty())
        && status.stx_attributes_mask.contains(StatxAttributes::MOUNT_ROOT)
    {
        return status.stx_attributes.contains(StatxAttributes::MOUNT_ROOT);
    }
    // Linux before 5.8. This misses a bind mount within one file system.
    match (path.metadata(), path.join("..").metadata()) {
        (Ok(directory), Ok(parent)) => directory.dev() != parent.dev(),
        _ => false,
    }
}

/// Returns the mount point of the file system that contains the canonical `directory`, unless that is `/`.
pub fn find_mount_point(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|ancestor| ancestor.parent().is_some() && is_mount_point(ancestor))
}

pub fn is_on_nfs(path: &Path) -> bool {
    statfs(path).is_ok_and(|status| status.filesystem_type() == NFS_SUPER_MAGIC)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::symlink;

    #[test]
    fn resolve_path_follows_dangling_symlinks_and_missing_directories() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("a/b")).unwrap();
        symlink("a/b", root.join("relative")).unwrap();
        symlink(root.join("relative/new"), root.join("dangling")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        for (path, expected) in [("relative/../c", "a/c"), ("dangling", "a/b/new"), ("new/../relative/./c", "a/b/c")] {
            assert_eq!(resolve_path(&root.join(path)).unwrap(), root.join(expected), "{path}");
        }
        assert_eq!(resolve_path(&root.join("loop")).unwrap_err().raw_os_error(), Some(libc::ELOOP));
    }

    #[test]
    fn find_mount_point_returns_the_nearest_mount() {
        assert_eq!(find_mount_point(Path::new("/proc/1")), Some(Path::new("/proc")));
        assert_eq!(find_mount_point(Path::new("/")), None);
    }
}
