//! The file system and environment of a build. A change that can alter the output of a successful
//! build requires a new `SANDBOX_VERSION`.

use super::{
    build_directory,
    clone::LaunchPlan,
    descriptors::JOBSERVER_FDS,
    operation::Operation,
    process, seccomp,
    spec::{BuildStorage, Mount, Spec},
};
use crate::model::EPOCH;
use anyhow::Result;
use libc::{MOUNT_ATTR_NODEV, MOUNT_ATTR_NOSUID, MOUNT_ATTR_RDONLY};
use nix::{
    mount::{MsFlags, mount},
    unistd,
};
use std::{
    collections::BTreeMap,
    ffi::{CStr, CString, OsStr},
    os::unix::ffi::OsStrExt,
    path::Path,
};

/// The mount point of the host's root during the setup.
const OLD_ROOT: &str = "/old";
/// A mount point for file systems that the build must not see. They are unmounted with `OLD_ROOT`.
const HIDDEN_MOUNT_POINT: &str = "/old/proc";
const USER_ID: u32 = 1000;

/// Prints the command that failed, which `bash -e` alone does not. The conditions suppress the message
/// in command substitutions and under `set +e`.
const RUN_SCRIPT: &str = concat!(
    "trap '(( BASH_SUBSHELL )) || [[ $- != *e* ]] || ",
    r#"echo "script line $LINENO failed: $BASH_COMMAND" >&2' ERR; . /run/script"#
);

/// Each symlink's path and target.
const SYMLINKS: [(&str, &str); 10] = [
    ("/bin", "usr/bin"),
    ("/sbin", "usr/sbin"),
    ("/lib", "usr/lib"),
    ("/lib64", "usr/lib64"),
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "fd/0"),
    ("/dev/stdout", "fd/1"),
    ("/dev/stderr", "fd/2"),
    ("/dev/shm", "/tmp"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// Lists the operations of the first phase, which is the same for every build.
pub fn list_common_operations() -> Result<Vec<Operation>> {
    seccomp::compile_filter()?;
    let mut setup = OperationList::default();
    setup.call_function("create a session", process::create_session);
    setup.write_file("/proc/self/setgroups", "deny")?;
    setup.write_file("/proc/self/uid_map", format!("{USER_ID} {} 1", unistd::geteuid()))?;
    setup.write_file("/proc/self/gid_map", format!("{USER_ID} {} 1", unistd::getegid()))?;
    // A build would regain capabilities in a nested user namespace.
    setup.write_file("/proc/sys/user/max_user_namespaces", "0")?;
    setup.call_function("reset the inherited process state", process::reset_inherited_state);
    setup.call_function("set the host name", process::set_host_names);
    setup.call_function("enable the loopback interface", process::enable_loopback);
    setup.call_function("make the mounts private", || {
        mount(None::<&CStr>, c"/", None::<&CStr>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&CStr>)
    });

    // Any existing directory works as the mount point, because `pivot_root` uncovers it again.
    setup.mount_filesystem(c"tmpfs", "/proc", MsFlags::MS_NODEV, "mode=755")?;
    let old_root = format!("/proc{OLD_ROOT}");
    setup.create_directory(&old_root)?;
    setup.push(Operation::PivotRoot { new_root: to_c_string("/proc")?, old_root: to_c_string(old_root)? });
    for directory in ["/build", "/dev", "/dev/pts", "/etc", "/proc", "/run", "/src", "/tmp"] {
        setup.create_directory(directory)?;
    }
    // `subset=pid` hides /proc/sys, which a build started by root could write, and /proc/cpuinfo,
    // which a build could tune its output for.
    let proc_flags = MsFlags::MS_RDONLY | MsFlags::MS_NOEXEC | MsFlags::MS_NODEV;
    setup.mount_filesystem(c"proc", "/proc", proc_flags, "subset=pid")?;
    // Since Linux 6.7, this mount gives the user namespace its own empty list of binfmt handlers.
    setup.push(Operation::Optional(Box::new(Operation::Mount {
        filesystem_type: c"binfmt_misc",
        mount_point: to_c_string(HIDDEN_MOUNT_POINT)?,
        flags: MsFlags::empty(),
        options: CString::default(),
    })));
    for device in ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"] {
        setup.bind_host_device(device)?;
    }
    // Each devpts mount is a separate instance, which contains none of the host's terminals.
    setup.mount_filesystem(c"devpts", "/dev/pts", MsFlags::MS_NOEXEC, "ptmxmode=0666,mode=0620")?;
    for (path, target) in SYMLINKS {
        setup.push(Operation::CreateSymlink { path: to_c_string(path)?, target: to_c_string(target)? });
    }
    setup.write_file(
        "/etc/passwd",
        format!("builder:x:{USER_ID}:{USER_ID}::/build:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n"),
    )?;
    setup.write_file("/etc/group", format!("builder:x:{USER_ID}:\nnogroup:x:65534:\n"))?;
    setup.write_file("/etc/hosts", "127.0.0.1 localhost tcstore\n::1 localhost\n")?;
    setup.call_function("drop privileges", process::drop_privileges);
    setup.call_function("install the seccomp filter", seccomp::install_filter);
    Ok(setup.0)
}

/// Plans the second phase of a build, which runs `spec.script` with `/dev/null` as stdin.
pub fn plan_script(spec: &Spec) -> Result<LaunchPlan> {
    let mut setup = OperationList::default();
    setup.call_function("open /dev/null", process::redirect_stdin_to_null);
    let mut plan = plan_bash(setup, spec, &["-Eeu", "-o", "pipefail", "-c", RUN_SCRIPT, "script"])?;
    let send_directory = Operation::Call("send a descriptor for /build", build_directory::send_build_directory);
    plan.operations.push(Operation::Optional(Box::new(send_directory)));
    Ok(plan)
}

/// Plans the second phase of a debug shell, which runs bash with `arguments`. If `has_terminal`, stdin is a pty.
pub fn plan_shell(spec: &Spec, arguments: &[&str], has_terminal: bool) -> Result<LaunchPlan> {
    let mut setup = OperationList::default();
    if has_terminal {
        setup.call_function("set the controlling terminal", process::set_controlling_terminal);
        // /dev/tty refers to the controlling terminal of the process that opens it, never to the user's.
        setup.bind_host_device("/dev/tty")?;
    }
    plan_bash(setup, spec, arguments)
}

fn plan_bash(mut setup: OperationList, spec: &Spec, arguments: &[&str]) -> Result<LaunchPlan> {
    for (mount_point, mount) in &spec.mounts {
        setup.add_mount(mount_point, mount)?;
    }
    setup.mount_build_directories(&spec.storage)?;
    setup.write_file("/run/script", &spec.script)?;
    setup.push(Operation::DetachOldRoot(to_c_string(OLD_ROOT)?));
    setup.push(Operation::SetMountAttributes { mount_point: to_c_string("/")?, attributes: MOUNT_ATTR_RDONLY });
    setup.call_function("change directory to /build", || unistd::chdir(c"/build"));

    let arguments = ["/usr/bin/bash"].iter().chain(arguments).map(to_c_string);
    let environment = build_environment(spec).into_iter().map(|(name, value)| to_c_string(format!("{name}={value}")));
    Ok(LaunchPlan::new(setup.0, arguments.collect::<Result<_>>()?, environment.collect::<Result<_>>()?))
}

fn build_environment(spec: &Spec) -> BTreeMap<String, String> {
    let [token_reader, token_writer] = JOBSERVER_FDS;
    let defaults = [
        ("PATH", "/tools/bin:/usr/bin:/usr/sbin"),
        ("HOME", "/build"),
        ("TMPDIR", "/tmp"),
        ("USER", "builder"),
        ("SHELL", "/bin/bash"),
        ("LC_ALL", "C"),
        ("TZ", "UTC0"),
        ("SOURCE_DATE_EPOCH", &EPOCH.to_string()),
        ("MAKEFLAGS", &format!("-j{} --jobserver-auth={token_reader},{token_writer}", spec.jobs)),
        ("JOBS", &spec.jobs.to_string()),
        // `nproc` prints this value.
        ("OMP_NUM_THREADS", &spec.jobs.to_string()),
    ];
    defaults.iter().map(|(name, value)| (name.to_string(), value.to_string())).chain(spec.env.clone()).collect()
}

fn to_c_string(text: impl AsRef<OsStr>) -> Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

/// Each method appends operations. The child executes them later.
#[derive(Default)]
struct OperationList(Vec<Operation>);

impl OperationList {
    fn push(&mut self, operation: Operation) {
        self.0.push(operation);
    }

    fn call_function(&mut self, description: &'static str, function: fn() -> nix::Result<()>) {
        self.push(Operation::Call(description, function));
    }

    fn create_directory(&mut self, path: &str) -> Result<()> {
        self.push(Operation::CreateDirectory(to_c_string(path)?));
        Ok(())
    }

    fn write_file(&mut self, path: &str, content: impl AsRef<[u8]>) -> Result<()> {
        self.push(Operation::WriteFile { path: to_c_string(path)?, content: content.as_ref().to_vec() });
        Ok(())
    }

    fn mount_filesystem(
        &mut self,
        filesystem_type: &'static CStr,
        mount_point: &str,
        flags: MsFlags,
        options: &str,
    ) -> Result<()> {
        self.push(Operation::Mount {
            filesystem_type,
            mount_point: to_c_string(mount_point)?,
            flags: flags | MsFlags::MS_NOSUID,
            options: to_c_string(options)?,
        });
        Ok(())
    }

    fn bind_host_path(&mut self, host_path: &Path, mount_point: &str, attributes: u64) -> Result<()> {
        let source = to_c_string(Path::new(OLD_ROOT).join(host_path.strip_prefix("/")?))?;
        let mount_point = to_c_string(mount_point)?;
        self.push(Operation::BindMount { source, mount_point: mount_point.clone() });
        self.push(Operation::SetMountAttributes { mount_point, attributes: attributes | MOUNT_ATTR_NOSUID });
        Ok(())
    }

    fn bind_host_device(&mut self, path: &str) -> Result<()> {
        self.write_file(path, "")?;
        self.bind_host_path(Path::new(path), path, MOUNT_ATTR_RDONLY)
    }

    fn add_mount(&mut self, mount_point: &str, mount: &Mount) -> Result<()> {
        match mount {
            Mount::Text(text) => self.write_file(mount_point, text),
            Mount::File(source) => {
                self.write_file(mount_point, "")?;
                self.bind_host_path(source, mount_point, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV)
            }
            Mount::Directory(source) => {
                self.create_directory(mount_point)?;
                self.bind_host_path(source, mount_point, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV)
            }
            Mount::Writable(source) => {
                self.create_directory(mount_point)?;
                self.bind_host_path(source, mount_point, MOUNT_ATTR_NODEV)
            }
        }
    }

    fn mount_build_directories(&mut self, storage: &BuildStorage) -> Result<()> {
        match storage {
            BuildStorage::Memory { bytes } => {
                // tmpfs treats size=0 as unlimited.
                let options = format!("mode=755,size={}", bytes.max(&1));
                self.mount_filesystem(c"tmpfs", HIDDEN_MOUNT_POINT, MsFlags::MS_NODEV, &options)?;
                for mount_point in ["/build", "/tmp"] {
                    let source = format!("{HIDDEN_MOUNT_POINT}{mount_point}");
                    self.create_directory(&source)?;
                    // A bind mount inherits nosuid and nodev from its source.
                    self.push(Operation::BindMount {
                        source: to_c_string(source)?,
                        mount_point: to_c_string(mount_point)?,
                    });
                }
                Ok(())
            }
            BuildStorage::Disk { build, tmp } => {
                self.bind_host_path(build, "/build", MOUNT_ATTR_NODEV)?;
                self.bind_host_path(tmp, "/tmp", MOUNT_ATTR_NODEV)
            }
        }
    }
}
