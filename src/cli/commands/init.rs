use crate::{
    cli::session::Session,
    model::Name,
    workspace::{self, DerivedInitReport, InitReport, SysrootChoice},
};
use anyhow::Result;
use clap::Args;
use std::{path::PathBuf, process::ExitCode};

#[derive(Args)]
#[command(after_help = "Examples:\n  tcstore init\n  tcstore init router --based-on aarch64\n  \
    tcstore init camera --from-sysroot rootfs")]
pub struct Init {
    /// The name of the new profile
    #[arg(default_value = "board")]
    name: Name,
    /// The profile that it inherits from; `tcstore target list` lists the choices
    #[arg(long, value_name = "PROFILE", default_value = "aarch64")]
    based_on: Name,
    /// Derive the profile from a copy of a device's root file system, or from an SDK's sysroot
    #[arg(long, value_name = "DIRECTORY", conflicts_with = "based_on")]
    from_sysroot: Option<PathBuf>,
}

impl Init {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        if let Some(root) = &self.from_sysroot {
            let report = workspace::init_project_from_sysroot(&session.workspace, &self.name, root)?;
            session
                .print_report_lines(&report, [describe_system(&report)].into_iter().chain(list_files(&report.files)))?;
            session.print_status(describe_next_step(&self.name, report.sysroot.as_ref()));
        } else {
            let report = workspace::init_project(&session.workspace, &self.name, &self.based_on)?;
            session.print_report_lines(&report, list_files(&report))?;
            session.print_status(format!("edit the profile, then run `tcstore realise pkgs/cross/{}/gcc`", self.name));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list_files(report: &InitReport) -> impl Iterator<Item = String> {
    let written = report.written.iter().map(|path| format!("wrote {path}"));
    written.chain(report.kept.iter().map(|path| format!("kept {path}, which already exists")))
}

fn describe_system(DerivedInitReport { system, .. }: &DerivedInitReport) -> String {
    let machine = &system.machine;
    let mut facts = vec![machine.arch.to_owned()];
    facts.extend([machine.isa, machine.abi, machine.fpu].into_iter().flatten().map(str::to_owned));
    facts.extend(machine.float_abi.map(|float_abi| format!("{float_abi} float ABI")));
    facts.push(format!("{} {}", system.libc, system.libc_version));
    facts.extend(system.gcc_version.map(|version| format!("libstdc++ of GCC {version}")));
    let release = system.os_release.as_ref().filter(|release| !release.id.is_empty());
    facts.extend(
        release.map(|release| format!("{} {}", release.id, release.version_id).trim().escape_debug().to_string()),
    );
    format!("found {}", facts.join(", "))
}

fn describe_next_step(name: &Name, choice: Option<&SysrootChoice>) -> String {
    let realise = format!("`tcstore realise pkgs/cross/{name}/gcc`");
    let lock = format!("`tcstore lock {name}`");
    match choice {
        None => "to derive the profile again, delete it or choose another name".into(),
        Some(SysrootChoice::Directory { .. }) => format!("run {realise}"),
        Some(SysrootChoice::Distribution { distribution, based_on: Some(_) }) => {
            format!("run {realise}. For more of {distribution}'s libraries, list them in `packages` and run {lock}")
        }
        Some(SysrootChoice::Distribution { distribution, based_on: None }) => {
            format!("list the libraries that you need from {distribution} in `packages`, then run {lock} and {realise}")
        }
    }
}
