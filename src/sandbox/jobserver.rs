//! The pipes that carry make's jobserver tokens into and out of a sandbox.

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use std::{
    fs::File,
    io::{PipeReader, PipeWriter},
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::fs::OpenOptionsExt,
    },
};

/// tcstore's ends of a sandbox's jobserver, all non-blocking. Tokens are acquired and released
/// through separate pipes, so that `poll` can detect both events.
pub struct JobPipes {
    /// The pipe's capacity is one page, so it polls as writable exactly when it is empty.
    pub offer_writer: PipeWriter,
    /// Reads back an offered token that the build has not acquired.
    pub offer_reader: File,
    pub return_reader: PipeReader,
    /// Without a writer, `return_reader` would poll as ready from the script's exit until the stage completes.
    _return_writer: PipeWriter,
}

impl JobPipes {
    /// Also returns the sandbox's read and write ends.
    pub(super) fn create() -> Result<(Self, [OwnedFd; 2])> {
        let (sandbox_reader, offer_writer) = std::io::pipe()?;
        let (return_reader, sandbox_writer) = std::io::pipe()?;
        fcntl(&offer_writer, FcntlArg::F_SETPIPE_SZ(1))?;
        for fd in [offer_writer.as_fd(), return_reader.as_fd()] {
            fcntl(fd, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        // Reopen the pipe, because a duplicated descriptor would share O_NONBLOCK with the build.
        let offer_reader = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(format!("/proc/self/fd/{}", sandbox_reader.as_raw_fd()))
            .context("cannot reopen the jobserver pipe through /proc, which must be mounted")?;
        let pipes = Self { offer_writer, offer_reader, return_reader, _return_writer: sandbox_writer.try_clone()? };
        Ok((pipes, [sandbox_reader.into(), sandbox_writer.into()]))
    }
}
