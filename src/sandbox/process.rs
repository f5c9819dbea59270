//! Resets the state that a process inherits, and drops its privileges. These functions run in the child.

use nix::{
    Result,
    errno::Errno,
    fcntl::{OFlag, open},
    sys::{
        personality::{self, Persona},
        prctl,
        resource::{Resource, getrlimit, setrlimit},
        signal::{SigSet, Signal},
        socket::{AddressFamily, SockFlag, SockType, socket},
        stat::{Mode, umask},
    },
    unistd,
};
use rustix::ioctl::{Opcode, Setter, ioctl};
use std::os::fd::BorrowedFd;

const SOFT_LIMITS: [(Resource, u64); 3] =
    [(Resource::RLIMIT_NOFILE, 1024), (Resource::RLIMIT_STACK, 8 << 20), (Resource::RLIMIT_CORE, 0)];

pub fn convert_errno(error: rustix::io::Errno) -> Errno {
    Errno::from_raw(error.raw_os_error())
}

/// Starts a session without a controlling terminal, and requests SIGKILL when tcstore dies.
pub fn create_session() -> Result<()> {
    unistd::setsid()?;
    prctl::set_pdeathsig(Signal::SIGKILL)
}

/// Makes stdin the session's controlling terminal.
pub fn set_controlling_terminal() -> Result<()> {
    // SAFETY: stdin is open in the child. `io::stdin` would allocate.
    let stdin = unsafe { BorrowedFd::borrow_raw(libc::STDIN_FILENO) };
    rustix::process::ioctl_tiocsctty(stdin).map_err(convert_errno)
}

pub fn reset_inherited_state() -> Result<()> {
    umask(Mode::from_bits_truncate(0o022));
    personality::set(Persona::empty())?;
    for (resource, soft_limit) in SOFT_LIMITS {
        let (_, hard_limit) = getrlimit(resource)?;
        setrlimit(resource, hard_limit.min(soft_limit), hard_limit)?;
    }
    for signal in 1..=libc::SIGRTMAX() {
        // glibc's wrapper rejects two internal signals, which its `posix_spawn` leaves ignored.
        // SAFETY: a zeroed action is SIG_DFL. The call fails harmlessly for SIGKILL and SIGSTOP.
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, &[0u64; 4], 0usize, size_of::<u64>()) };
    }
    SigSet::empty().thread_set_mask()
}

pub fn set_host_names() -> Result<()> {
    unistd::sethostname("tcstore")?;
    rustix::system::setdomainname(b"(none)").map_err(convert_errno)
}

/// Enables the network namespace's loopback interface, which test suites depend on.
pub fn enable_loopback() -> Result<()> {
    let socket = socket(AddressFamily::Unix, SockType::Datagram, SockFlag::empty(), None)?;
    // SAFETY: a zeroed `ifreq` is valid, and SIOCSIFFLAGS reads an `ifreq`.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        ioctl(socket, Setter::<{ libc::SIOCSIFFLAGS as Opcode }, _>::new(request)).map_err(convert_errno)
    }
}

/// `execve` clears the capabilities that the setup uses, because the build user is not root.
/// An empty bounding set and `no_new_privs` prevent the build from regaining them.
pub fn drop_privileges() -> Result<()> {
    for capability in 0.. {
        // SAFETY: the call takes no pointer.
        match Errno::result(unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability as libc::c_ulong, 0, 0, 0) }) {
            // `capability` is above the kernel's highest.
            Err(Errno::EINVAL) => break,
            result => result?,
        };
    }
    prctl::set_no_new_privs()
}

pub fn redirect_stdin_to_null() -> Result<()> {
    unistd::dup2_stdin(open(c"/dev/null", OFlag::O_RDONLY, Mode::empty())?)
}
