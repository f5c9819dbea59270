//! Explains why this machine cannot create a sandbox, and how to enable it.

use crate::model::Diagnostic;
use nix::errno::Errno;
use std::{fmt::Display, path::Path};

pub fn diagnose_failure(operation: impl Display, errno: Errno) -> Diagnostic {
    Diagnostic::failure(format!("the build sandbox is unavailable on this machine: cannot {operation}: {errno}"))
        .hint(HostRestrictions::detect().suggest_remedy(errno))
}

#[derive(Default)]
struct HostRestrictions {
    is_container: bool,
    /// The sysctl of Debian's kernels.
    disables_user_namespaces: bool,
    /// The default of Ubuntu 24.04. It applies to every unconfined process, including those in containers.
    has_apparmor_restriction: bool,
}

impl HostRestrictions {
    fn detect() -> Self {
        Self {
            is_container: ["/.dockerenv", "/run/.containerenv"].iter().any(|marker| Path::new(marker).exists()),
            disables_user_namespaces: has_sysctl_value("kernel/unprivileged_userns_clone", "0"),
            has_apparmor_restriction: has_sysctl_value("kernel/apparmor_restrict_unprivileged_userns", "1"),
        }
    }

    fn suggest_remedy(&self, errno: Errno) -> String {
        if errno == Errno::ENOSYS && !self.is_container {
            "the sandbox requires Linux 5.12 or later".into()
        } else if errno == Errno::EMFILE {
            "raise the hard limit on open files (`ulimit -Hn`), or lower --jobs".into()
        } else if errno == Errno::ENOSPC {
            "user namespaces are disabled or exhausted; raise the limit with \
             `sudo sysctl user.max_user_namespaces=16384`, and likewise any other user.max_*_namespaces that is 0"
                .into()
        } else if self.disables_user_namespaces {
            "enable user namespaces with `sudo sysctl kernel.unprivileged_userns_clone=1`".into()
        } else if self.is_container && self.has_apparmor_restriction {
            format!(
                "the host's AppArmor policy restricts user namespaces, even in an unconfined container. On the host, \
                 {}\nThen start the container with `{}`",
                describe_apparmor_profile("tcstore-container", ""),
                format_container_options("tcstore-container")
            )
        } else if self.is_container {
            format!(
                "containers disallow user namespaces by default; start this one with `{}`",
                format_container_options("unconfined")
            )
        } else if self.has_apparmor_restriction {
            let executable = std::env::current_exe().unwrap_or_default();
            let instructions = describe_apparmor_profile("tcstore", &format!(" {executable:?}"));
            format!("AppArmor restricts user namespaces. To allow them for tcstore, {instructions}")
        } else {
            "the sandbox requires Linux 5.12 or later with user namespaces enabled, and cannot start in a chroot".into()
        }
    }
}

fn has_sysctl_value(name: &str, expected: &str) -> bool {
    std::fs::read_to_string(Path::new("/proc/sys").join(name)).is_ok_and(|value| value.trim() == expected)
}

/// `attachment` is empty, or a space and the quoted path of the executable that the profile applies to.
fn describe_apparmor_profile(name: &str, attachment: &str) -> String {
    format!(
        "write this profile to /etc/apparmor.d/{name} and run `sudo apparmor_parser -r /etc/apparmor.d/{name}`:\n  \
         abi <abi/4.0>,\n  profile {name}{attachment} flags=(unconfined) {{ userns, }}"
    )
}

fn format_container_options(apparmor_profile: &str) -> String {
    format!(
        "--security-opt seccomp=unconfined --security-opt apparmor={apparmor_profile} \
         --security-opt systempaths=unconfined"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn container_remedy_depends_on_the_host_apparmor_policy() {
        let mut host = HostRestrictions { is_container: true, ..Default::default() };
        assert!(host.suggest_remedy(Errno::EPERM).contains("apparmor=unconfined"));

        host.has_apparmor_restriction = true;
        for errno in [Errno::EPERM, Errno::EACCES] {
            let remedy = host.suggest_remedy(errno);
            assert!(remedy.contains("profile tcstore-container flags=(unconfined) { userns, }"), "{remedy}");
            assert!(remedy.contains("apparmor=tcstore-container"), "{remedy}");
            assert!(!remedy.contains("apparmor=unconfined"), "{remedy}");
        }
    }
}
