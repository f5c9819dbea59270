//! Denies the system calls that namespaces do not isolate, or that attach unhashed metadata to an output.
//! Programs for another system call table, such as i386, are killed, because not every kernel supports them.

use nix::errno::Errno;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use std::sync::LazyLock;

const SYS_SETXATTRAT: i64 = 463;
/// x32 programs use x86-64's table, with this bit set in the number.
const X32_SYSCALL_BIT: i64 = 0x4000_0000;

const DENIED_SYSCALLS: [i64; 8] = [
    // Keyrings are not namespaced.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // Extended attributes, and with them ACLs, would stay on a stored file without being hashed.
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SYS_SETXATTRAT,
    // io_uring can set extended attributes without passing through the filter.
    libc::SYS_io_uring_setup,
];

/// The network namespace isolates these families, but not all others: `AF_VSOCK` connects to the hypervisor.
const ALLOWED_ADDRESS_FAMILIES: [i32; 4] = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];

static FILTER: LazyLock<Result<BpfProgram, seccompiler::BackendError>> = LazyLock::new(|| {
    let family_differs_from =
        |family| SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64);
    let conditions = ALLOWED_ADDRESS_FAMILIES.into_iter().map(family_differs_from).collect::<Result<_, _>>()?;
    let socket_rules = (libc::SYS_socket, vec![SeccompRule::new(conditions)?]);
    let rules_by_syscall = DENIED_SYSCALLS
        .iter()
        .map(|&number| (number, Vec::new()))
        .chain([socket_rules])
        .flat_map(|(number, rules)| [(number, rules.clone()), (number | X32_SYSCALL_BIT, rules)])
        .collect();
    let deny_action = SeccompAction::Errno(libc::ENOTSUP as u32);
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(rules_by_syscall, SeccompAction::Allow, deny_action, architecture)?.try_into()
});

/// Must be called before the child is cloned, because compilation allocates.
pub fn compile_filter() -> anyhow::Result<()> {
    FILTER.as_ref().map(drop).map_err(|error| anyhow::anyhow!("cannot compile the seccomp filter: {error}"))
}

/// Runs in the child.
pub fn install_filter() -> nix::Result<()> {
    let filter = FILTER.as_ref().map_err(|_| Errno::EINVAL)?;
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    // Without this flag, kernels before 5.16 enable speculation mitigations that slow down compilers.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: seccompiler's instructions have the kernel's layout, and the kernel only reads them.
    Errno::result(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) }).map(drop)
}
