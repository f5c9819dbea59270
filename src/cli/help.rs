//! Groups the commands in the main help text. clap has only one heading for subcommands.

use clap::Command;
use std::fmt::Write;

const COMMAND_GROUPS: [(&str, &[&str]); 7] = [
    ("Build", &["realise", "fetch", "test", "check", "list", "show", "target"]),
    ("Use a toolchain", &["env", "run", "init", "lock", "pin", "export", "import"]),
    ("Troubleshoot", &["log", "debug", "ldd", "doctor"]),
    ("Inspect", &["closure", "why-depends", "why-rebuild", "graph", "diff", "hash"]),
    ("Share through a cache", &["serve", "push", "prune", "key"]),
    ("Maintain the store", &["gc", "roots", "verify"]),
    ("Get help", &["completions", "man", "help"]),
];

pub fn group_commands(mut command: Command) -> Command {
    command.build();
    let heading_style = *command.get_styles().get_header();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (heading, names) in COMMAND_GROUPS {
        let members = names.iter().filter_map(|name| command.find_subcommand(name)).cloned().enumerate();
        let mut group = Command::new("")
            .subcommands(members.map(|(index, member)| member.display_order(index)))
            .disable_help_subcommand(true)
            .help_template("{subcommands}");
        let _ = write!(template, "\n{heading_style}{heading}:{heading_style:#}\n{}", group.render_help().ansi());
    }
    let _ = write!(template, "\n{heading_style}Global options:{heading_style:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}
