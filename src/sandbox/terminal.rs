//! A pty between a debug shell and the user's terminal. With direct access to that terminal, a
//! sandbox could inject input for the user's shell (`TIOCSTI`).

use anyhow::{Context, Result};
use nix::{
    pty::{OpenptyResult, openpty},
    sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr},
};
use rustix::termios::{tcgetwinsize, tcsetwinsize};
use std::os::fd::OwnedFd;

/// Keeps the user's terminal in raw mode until it is dropped, so that keys such as Ctrl-C reach the pty.
pub struct TerminalProxy {
    user_terminal: OwnedFd,
    original_attributes: Termios,
    pub master: OwnedFd,
}

impl TerminalProxy {
    /// Also returns the pty's slave, for the sandbox.
    pub fn open(user_terminal: OwnedFd) -> Result<(Self, OwnedFd)> {
        let original_attributes = tcgetattr(&user_terminal).context("cannot read the terminal attributes")?;
        let OpenptyResult { master, slave } = openpty(None, &original_attributes).context("cannot open a pty")?;
        let mut raw_attributes = original_attributes.clone();
        cfmakeraw(&mut raw_attributes);
        tcsetattr(&user_terminal, SetArg::TCSADRAIN, &raw_attributes).context("cannot set the terminal attributes")?;
        let proxy = Self { user_terminal, original_attributes, master };
        proxy.copy_window_size();
        Ok((proxy, slave))
    }

    pub fn copy_window_size(&self) {
        if let Ok(size) = tcgetwinsize(&self.user_terminal) {
            let _ = tcsetwinsize(&self.master, size);
        }
    }
}

impl Drop for TerminalProxy {
    fn drop(&mut self) {
        let _ = tcsetattr(&self.user_terminal, SetArg::TCSANOW, &self.original_attributes);
    }
}
