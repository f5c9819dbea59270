//! One file for each command. A command parses its arguments, calls the workspace, and prints the report.

mod check;
mod closure;
mod completions;
mod debug;
mod diff;
mod doctor;
mod env;
mod export;
mod fetch;
mod gc;
mod graph;
mod hash;
mod import;
mod init;
mod key;
mod ldd;
mod list;
mod lock;
mod log;
mod man;
mod pin;
mod prune;
mod push;
mod realise;
mod roots;
mod run;
mod serve;
mod show;
mod target;
mod test;
mod verify;
mod why_depends;
mod why_rebuild;

use super::session::Session;
use anyhow::Result;
use clap::Subcommand;
use std::process::ExitCode;

#[derive(Subcommand)]
pub enum Command {
    /// Build or download attributes, print their paths and link ./result
    #[command(alias = "realize", visible_alias = "build")]
    Realise(realise::Realise),
    /// Print the variables that make build systems use a toolchain
    Env(env::Env),
    /// Run a command with a toolchain's variables, or a program for its target
    Run(run::Run),
    /// Write an initial tcstore.toml and profile
    Init(init::Init),
    /// Resolve a profile's packages with their dependencies, and write its lock file
    Lock(lock::Lock),
    /// Write the hashes of attributes to tcstore.toml, so that any other result is rejected
    Pin(pin::Pin),
    /// List the attributes that can be built
    List(list::List),
    /// Show one derivation
    Show(show::Show),
    /// List the target profiles, or show one
    #[command(subcommand)]
    Target(target::Target),
    /// Compile test programs with a toolchain, and run them under a pinned QEMU
    Test(test::Test),
    /// Print a stage's build log
    Log(log::Log),
    /// Open a shell, or run a command, in a stage's sandbox
    Debug(debug::Debug),
    /// Find a target program's libraries as its loader would, without running it
    Ldd(ldd::Ldd),
    /// Download every source of attributes, for offline builds
    Fetch(fetch::Fetch),
    /// Print a file's SHA-256, or a directory's tree digest
    Hash(hash::Hash),
    /// List what an output needs at run time, with sizes
    Closure(closure::Closure),
    /// Show the chain of references from one output to another
    WhyDepends(why_depends::WhyDepends),
    /// Show what has changed since an attribute was last built
    WhyRebuild(why_rebuild::WhyRebuild),
    /// Draw an attribute's dependencies, with their state, time and size
    Graph(graph::Graph),
    /// Rebuild an attribute under varied conditions, and compare it with the store
    Check(check::Check),
    /// Explain how two outputs or directories differ
    Diff(diff::Diff),
    /// Write an attribute, or its sources, as an archive, a directory or an OCI image
    Export(export::Export),
    /// Import the sources that `export --sources` wrote
    Import(import::Import),
    /// Serve the store as a binary cache
    Serve(serve::Serve),
    /// Upload built attributes to a binary cache
    Push(push::Push),
    /// Shrink a binary cache to a size or an age
    Prune(prune::Prune),
    /// Generate, show or trust the keys that sign caches
    #[command(subcommand)]
    Key(key::Key),
    /// Delete the outputs that no root needs
    Gc(gc::Gc),
    /// List or remove the links that protect outputs from garbage collection
    Roots(roots::Roots),
    /// Rehash the store and list each corrupt file
    Verify(verify::Verify),
    /// Check that this machine can build
    Doctor(doctor::Doctor),
    /// Print the completions for a shell
    Completions(completions::Completions),
    /// Print the manual page, or write one for each command
    Man(man::Man),
}

impl Command {
    /// `create_parser` returns the definition of the entire command line.
    pub fn run(self, session: &Session, create_parser: fn() -> clap::Command) -> Result<ExitCode> {
        match self {
            Self::Realise(command) => command.run(session),
            Self::Env(command) => command.run(session),
            Self::Run(command) => command.run(session),
            Self::Init(command) => command.run(session),
            Self::Lock(command) => command.run(session),
            Self::Pin(command) => command.run(session),
            Self::List(command) => command.run(session),
            Self::Show(command) => command.run(session),
            Self::Target(command) => command.run(session),
            Self::Test(command) => command.run(session),
            Self::Log(command) => command.run(session),
            Self::Debug(command) => command.run(session),
            Self::Ldd(command) => command.run(session),
            Self::Fetch(command) => command.run(session),
            Self::Hash(command) => command.run(session),
            Self::Closure(command) => command.run(session),
            Self::WhyDepends(command) => command.run(session),
            Self::WhyRebuild(command) => command.run(session),
            Self::Graph(command) => command.run(session),
            Self::Check(command) => command.run(session),
            Self::Diff(command) => command.run(session),
            Self::Export(command) => command.run(session),
            Self::Import(command) => command.run(session),
            Self::Serve(command) => command.run(session),
            Self::Push(command) => command.run(session),
            Self::Prune(command) => command.run(session),
            Self::Key(command) => command.run(session),
            Self::Gc(command) => command.run(session),
            Self::Roots(command) => command.run(session),
            Self::Verify(command) => command.run(session),
            Self::Doctor(command) => command.run(session),
            Self::Completions(command) => command.run(create_parser()),
            Self::Man(command) => command.run(create_parser()),
        }
    }
}
