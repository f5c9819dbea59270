use crate::{
    cli::{args::BuildArgs, print::print_lines, session::Session},
    model::Hash,
    workspace::{self, Environment, RootLocation},
};
use anyhow::Result;
use clap::{Args, ValueEnum};
use std::{path::PathBuf, process::ExitCode};

#[derive(Args)]
#[command(after_help = "Examples:\n  eval \"$(tcstore env pkgs/cross/aarch64/gcc)\"\n  \
    tcstore env --shell fish pkgs/cross/aarch64/gcc > env.fish\n  \
    tcstore env --shell github pkgs/cross/aarch64/gcc >> \"${GITHUB_ENV:-github.env}\"")]
pub struct Env {
    /// The toolchain
    attr: String,
    /// The syntax of the output
    #[arg(long, alias = "format", default_value = "posix")]
    shell: Shell,
    /// The link that protects the toolchain from `gc` [default: one inside the store]
    #[arg(short, long, value_name = "LINK")]
    out_link: Option<PathBuf>,
    /// Create no link, and therefore no root
    #[arg(long, conflicts_with = "out_link")]
    no_link: bool,
    #[command(flatten)]
    build: BuildArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    /// sh, bash, zsh and other POSIX shells
    #[value(aliases = ["sh", "bash", "zsh"])]
    Posix,
    Fish,
    /// The file that $GITHUB_ENV names in GitHub Actions
    Github,
}

impl Env {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let root = match self.out_link {
            Some(link) => RootLocation::Link(link),
            None if self.no_link => RootLocation::None,
            None => RootLocation::Store,
        };
        let environment =
            workspace::read_environment(&session.workspace, &self.build.into_settings(), &self.attr, root)?;
        session.print_report(&environment, || print_lines(self.shell.format_script(&environment)?))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Shell {
    fn format_script(self, environment: &Environment) -> Result<Vec<String>> {
        let mut lines = vec![self.format_path(environment)?];
        for (name, value) in &environment.variables {
            match value {
                Some(value) => lines.push(self.format_assignment(name, value)?),
                None => lines.extend(self.format_unset(name)),
            }
        }
        Ok(lines)
    }

    /// The quoting of `shlex` is valid in fish too.
    fn format_path(self, environment: &Environment) -> Result<String> {
        Ok(match self {
            Self::Posix => {
                format!("export PATH={}\"${{PATH:+:$PATH}}\"", shlex::try_quote(&environment.path.join(":"))?)
            }
            Self::Fish => {
                format!("set -gx PATH {} $PATH", shlex::try_join(environment.path.iter().map(String::as_str))?)
            }
            Self::Github => format_github_assignment("PATH", &environment.build_search_path().to_string_lossy()),
        })
    }

    fn format_assignment(self, name: &str, value: &str) -> Result<String> {
        Ok(match self {
            Self::Posix => format!("export {name}={}", shlex::try_quote(value)?),
            Self::Fish => format!("set -gx {name} {}", shlex::try_quote(value)?),
            Self::Github => format_github_assignment(name, value),
        })
    }

    fn format_unset(self, name: &str) -> Option<String> {
        match self {
            Self::Posix => Some(format!("unset {name}")),
            Self::Fish => Some(format!("set -eg {name}; or true")),
            // $GITHUB_ENV cannot unset a variable, so one that is set becomes empty.
            Self::Github => std::env::var_os(name).map(|_| format_github_assignment(name, "")),
        }
    }
}

fn format_github_assignment(name: &str, value: &str) -> String {
    if !value.contains('\n') {
        return format!("{name}={value}");
    }
    // A value cannot contain its own hash.
    let delimiter = Hash::of(value.as_bytes());
    format!("{name}<<{delimiter}\n{value}\n{delimiter}")
}
