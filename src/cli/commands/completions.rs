//! clap generates the fixed completions. Attributes depend on the project, so the shell gets them from `tcstore list`.
//!
//! clap's dynamic completion is not used, because it is unstable and its scripts must not be saved to a file.

use crate::cli::print::print_bytes;
use anyhow::Result;
use clap::{Arg, Args, Command, ValueEnum};
use std::process::ExitCode;

/// The IDs of the positional arguments that accept an attribute.
const ATTRIBUTE_ARGUMENT_IDS: [&str; 9] =
    ["attr", "attrs", "prefix", "path_or_attr", "paths_or_attrs", "dependent", "dependency", "a", "b"];
/// Represents the attributes in clap's output.
const PLACEHOLDER: &str = "TCSTORE_ATTRIBUTES";
/// Lists only plain names, because bash expands the completion candidates.
const LIST_COMMAND: &str = "tcstore list 2>/dev/null | grep -x '[[:alnum:]_./+-]*'";

#[derive(Args)]
#[command(after_help = "Examples:
  source <(tcstore completions bash)
  mkdir -p ~/.zfunc && tcstore completions zsh > ~/.zfunc/_tcstore")]
pub struct Completions {
    /// The shell to generate completions for
    shell: Shell,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Completions {
    pub fn run(self, command: Command) -> Result<ExitCode> {
        let insert_placeholder = |arg: Arg| if accepts_attribute(&arg) { arg.value_parser([PLACEHOLDER]) } else { arg };
        let mut command = command.mut_subcommands(|command| command.mut_args(insert_placeholder));
        let subcommands = command.get_subcommands().filter(|command| command.get_arguments().any(accepts_attribute));
        let subcommands = subcommands.flat_map(Command::get_name_and_visible_aliases).collect::<Vec<_>>().join(" ");
        let mut generate_script = |shell: clap_complete::Shell| {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command, "tcstore", &mut script);
            String::from_utf8(script)
        };
        let script = match self.shell {
            Shell::Bash => {
                generate_script(clap_complete::Shell::Bash)?.replace(PLACEHOLDER, &format!("$({LIST_COMMAND})"))
            }
            Shell::Zsh => {
                let function = format!("\n_tcstore_attributes() {{\n    compadd -- $({LIST_COMMAND}) || _files\n}}\n");
                generate_script(clap_complete::Shell::Zsh)?
                    .replace(&format!("({PLACEHOLDER})"), "_tcstore_attributes")
                    .replacen("\n_tcstore() {", &format!("{function}\n_tcstore() {{"), 1)
            }
            // clap generates nothing for positional arguments in fish.
            Shell::Fish => format!(
                "{}complete -c tcstore -n \"__fish_tcstore_using_subcommand {subcommands}\" -a \"({LIST_COMMAND})\"\n",
                generate_script(clap_complete::Shell::Fish)?
            ),
        };
        print_bytes(script.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

fn accepts_attribute(arg: &Arg) -> bool {
    arg.is_positional() && ATTRIBUTE_ARGUMENT_IDS.contains(&arg.get_id().as_str())
}
