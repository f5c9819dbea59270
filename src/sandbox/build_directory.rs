//! Access to a sandbox's `/build` from outside, during and after the run.
//!
//! A tmpfs exists for as long as a descriptor refers to it. The child sends one to tcstore before
//! `execve`, which the script cannot observe. Opening `/proc/PID/root` instead would race with a
//! script that exits immediately.

use super::{descriptors::CONTROL_FD, process::convert_errno};
use nix::{
    fcntl::{OFlag, open},
    sys::stat::Mode,
};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use std::{
    io::{IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
        unix::net::UnixStream,
    },
    path::Path,
    time::Duration,
};

const ANCILLARY_BYTES: usize = rustix::cmsg_space!(ScmRights(1));
/// A tmpfs counts as exhausted when at most this percentage of its blocks or inodes is free.
const MIN_FREE_PERCENT: u64 = 5;
/// An upper estimate of the rate at which a build can fill a tmpfs.
const MAX_WRITE_BYTES_PER_MS: u64 = 16 << 20;
const MIN_SAMPLE_INTERVAL: Duration = Duration::from_millis(2);

/// Keeps `/build` accessible after its sandbox has exited. It is empty if the child could not send the descriptor.
pub struct BuildDirectoryHandle(Option<OwnedFd>);

impl BuildDirectoryHandle {
    /// Receives the descriptor from [`send_build_directory`], without blocking.
    pub(super) fn receive(control_socket: &UnixStream) -> Self {
        let mut storage = [MaybeUninit::uninit(); ANCILLARY_BYTES];
        let mut ancillary = RecvAncillaryBuffer::new(&mut storage);
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        // After an error, `ancillary` is empty.
        let _ = recvmsg(control_socket, &mut [IoSliceMut::new(&mut [0])], &mut ancillary, flags);
        Self(ancillary.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
            _ => None,
        }))
    }

    /// Calls `inspector` with a path to the directory. The script controls the symlinks in it, so
    /// `inspector` must not follow them.
    pub fn inspect<T>(self, inspector: impl FnOnce(&Path) -> T) -> Option<T> {
        let directory = self.0?;
        Some(inspector(format!("/proc/self/fd/{}/", directory.as_raw_fd()).as_ref()))
    }
}

/// Runs in the child. Unlike nix's `sendmsg`, rustix's does not allocate.
pub fn send_build_directory() -> nix::Result<()> {
    let directory = open(c"/build", OFlag::O_PATH, Mode::empty())?;
    let fds = [directory.as_fd()];
    let mut storage = [MaybeUninit::uninit(); ANCILLARY_BYTES];
    let mut ancillary = SendAncillaryBuffer::new(&mut storage);
    ancillary.push(SendAncillaryMessage::ScmRights(&fds));
    // SAFETY: `CONTROL_FD` stays open until all setup operations have run.
    let control_socket = unsafe { BorrowedFd::borrow_raw(CONTROL_FD) };
    sendmsg(control_socket, &[IoSlice::new(&[0])], &mut ancillary, SendFlags::NOSIGNAL).map(drop).map_err(convert_errno)
}

/// Detects exhaustion of a tmpfs. One check after the exit is not enough, because compilers and
/// `make` delete a partial file when a write fails.
pub struct UsageMonitor<'a> {
    tmpfs: Option<&'a OwnedFd>,
    was_exhausted: bool,
}

impl<'a> UsageMonitor<'a> {
    /// `directory` is `None` for a build directory on disk, which is not monitored.
    pub fn new(directory: Option<&'a BuildDirectoryHandle>) -> Self {
        Self { tmpfs: directory.and_then(|handle| handle.0.as_ref()), was_exhausted: false }
    }

    /// Samples the free space. Returns the delay until the next sample, which is the shortest time
    /// in which the build could fill the tmpfs.
    pub fn sample_usage(&mut self) -> Duration {
        let tmpfs = self.tmpfs.filter(|_| !self.was_exhausted);
        let Some(stats) = tmpfs.and_then(|fd| rustix::fs::fstatvfs(fd).ok()) else { return Duration::MAX };
        // A total of 0 means that there is no limit.
        let is_low = |free: u64, total: u64| total > 0 && free * 100 <= total * MIN_FREE_PERCENT;
        self.was_exhausted = is_low(stats.f_bavail, stats.f_blocks) || is_low(stats.f_ffree, stats.f_files);
        let free_bytes = stats.f_bavail.saturating_mul(stats.f_frsize);
        Duration::from_millis(free_bytes / MAX_WRITE_BYTES_PER_MS).max(MIN_SAMPLE_INTERVAL)
    }

    pub fn was_exhausted(&self) -> bool {
        self.was_exhausted
    }
}
