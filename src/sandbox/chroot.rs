//! Makes a target's root file system this process's `/`, for `run --emulate --sysroot`. QEMU's `-L` is not enough: it
//! falls back to this machine's files, and follows absolute symlinks out of the directory.
//!
//! This is no security boundary. The host's files stay accessible under [`HOST_MOUNT_POINT`].

use super::{operation::Operation, unavailable::diagnose_failure};
use anyhow::Result;
use nix::{
    mount::{MsFlags, mount},
    sched::{CloneFlags, unshare},
    unistd,
};
use std::{
    ffi::{CStr, CString},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

const HOST_MOUNT_POINT: &str = "/.host";
const HOST_DIRECTORIES: [&str; 3] = ["/dev", "/proc", "/sys"];
/// A root that was unpacked from libraries alone lacks the merged-`/usr` symlinks.
const LIBRARY_DIRECTORIES: [&str; 2] = ["lib", "lib64"];

/// Returns the path that the absolute `host_path` has after [`enter_root`].
pub fn translate_host_path(host_path: &Path) -> PathBuf {
    Path::new(HOST_MOUNT_POINT).join(host_path.strip_prefix("/").unwrap_or(host_path))
}

/// Mounts the canonical `root` read-only at `/`, and keeps the working directory. The process must have one thread.
pub fn enter_root(root: &Path) -> Result<()> {
    let working_directory = std::env::current_dir()?;
    let operations = list_operations(root)?;
    for operation in operations {
        operation.execute().map_err(|errno| diagnose_failure(&operation, errno))?;
    }
    Ok(std::env::set_current_dir(translate_host_path(&working_directory))?)
}

fn list_operations(root: &Path) -> Result<Vec<Operation>> {
    let write_file = |path: &CStr, content: String| Operation::WriteFile { path: path.into(), content: content.into() };
    let old_root = to_c_string(format!("/proc{HOST_MOUNT_POINT}"))?;
    let mut operations = vec![
        Operation::Call("create namespaces", || unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)),
        write_file(c"/proc/self/setgroups", "deny".into()),
        write_file(c"/proc/self/uid_map", format!("{0} {0} 1", unistd::geteuid())),
        write_file(c"/proc/self/gid_map", format!("{0} {0} 1", unistd::getegid())),
        Operation::Call("make the mounts private", || {
            mount(None::<&CStr>, c"/", None::<&CStr>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&CStr>)
        }),
        // `pivot_root` uncovers the host's /proc again.
        Operation::Mount {
            filesystem_type: c"tmpfs",
            mount_point: c"/proc".into(),
            flags: MsFlags::MS_NODEV,
            options: c"mode=755".into(),
        },
        Operation::CreateDirectory(old_root.clone()),
        Operation::PivotRoot { new_root: c"/proc".into(), old_root },
        Operation::CreateDirectory(c"/tmp".into()),
    ];
    for directory in HOST_DIRECTORIES.map(Path::new).into_iter().filter(|directory| directory.is_dir()) {
        operations.extend([Operation::CreateDirectory(to_c_string(directory)?), bind_host_path(directory, directory)?]);
    }
    for entry in fs_err::read_dir(root)? {
        let entry = entry?;
        let path = Path::new("/").join(entry.file_name());
        if !HOST_DIRECTORIES.iter().chain(&["/tmp", HOST_MOUNT_POINT]).any(|reserved| path == Path::new(reserved)) {
            operations.extend(list_entry_operations(&entry, &path)?);
        }
    }
    for name in LIBRARY_DIRECTORIES.iter().filter(|name| root.join(name).symlink_metadata().is_err()) {
        let (path, target) = (to_c_string(format!("/{name}"))?, to_c_string(format!("usr/{name}"))?);
        operations.push(Operation::CreateSymlink { path, target });
    }
    Ok(operations)
}

/// Makes a top-level `entry` of the root appear at `path`.
fn list_entry_operations(entry: &fs_err::DirEntry, path: &Path) -> Result<Vec<Operation>> {
    let mount_point = to_c_string(path)?;
    let file_type = entry.file_type()?;
    let create_mount_point = if file_type.is_symlink() {
        let target = to_c_string(fs_err::read_link(entry.path())?)?;
        return Ok(vec![Operation::CreateSymlink { path: mount_point, target }]);
    } else if file_type.is_dir() {
        Operation::CreateDirectory(mount_point.clone())
    } else {
        Operation::WriteFile { path: mount_point.clone(), content: Vec::new() }
    };
    let make_read_only = Operation::SetMountAttributes { mount_point, attributes: libc::MOUNT_ATTR_RDONLY };
    Ok(vec![create_mount_point, bind_host_path(&entry.path(), path)?, make_read_only])
}

fn bind_host_path(host_path: &Path, mount_point: &Path) -> Result<Operation> {
    let source = to_c_string(translate_host_path(host_path))?;
    Ok(Operation::BindMount { source, mount_point: to_c_string(mount_point)? })
}

fn to_c_string(path: impl AsRef<Path>) -> Result<CString> {
    Ok(CString::new(path.as_ref().as_os_str().as_bytes())?)
}
