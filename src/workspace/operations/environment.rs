use crate::{
    engine::create_root,
    model::Diagnostic,
    store::{Root, RootCommand, RootOwner, Store},
    toolchain::{Environment, Profile, RootedProgram},
    workspace::{
        builder::{BuildSettings, Builder},
        evaluation::evaluate_attrs,
        state::Workspace,
    },
};
use anyhow::{Context, Result, bail};
use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::Command,
};

/// Where the link is that protects a toolchain from garbage collection.
pub enum RootLocation {
    /// There is no root.
    None,
    /// In the store, with one link for each attribute of each project.
    Store,
    /// At this path.
    Link(PathBuf),
}

/// Realises the toolchain `attr`, and returns the variables that make build systems use it.
pub fn read_environment(
    workspace: &Workspace,
    settings: &BuildSettings,
    attr: &str,
    mut root_location: RootLocation,
) -> Result<Environment> {
    if let RootLocation::Link(link) = &mut root_location {
        *link = Store::resolve_link_path(link)?;
    }
    let store = workspace.open_store()?;
    let (environment, root) = realise_toolchain(&Builder { workspace, store: &store, settings }, attr)?;
    match root_location {
        RootLocation::None => {}
        RootLocation::Store => {
            store.gc_roots().add_internal_root(root, RootOwner { command: RootCommand::Env, directory: None })?
        }
        RootLocation::Link(link) => store.gc_roots().add_roots(&[Root { link, ..root }])?,
    }
    Ok(environment)
}

/// Returns a command that runs `program` with the variables of the toolchain `attr`.
///
/// The toolchain cannot be collected until this process and its children have exited. The program may also record its
/// path in a build directory, so `should_root` adds a root for the working directory.
pub fn prepare_host_command(
    workspace: &Workspace,
    settings: &BuildSettings,
    attr: &str,
    program: &OsStr,
    arguments: &[OsString],
    should_root: bool,
) -> Result<Command> {
    let store = workspace.open_store()?;
    let (environment, root) = realise_toolchain(&Builder { workspace, store: &store, settings }, attr)?;
    let toolchain = root.output.clone();
    if should_root {
        let directory = std::env::current_dir().ok().map(|path| path.to_string_lossy().into_owned());
        store.gc_roots().add_internal_root(root, RootOwner { command: RootCommand::Run, directory })?;
    }
    let mut command = Command::new(program);
    environment.apply(command.args(arguments));
    store.close_for_exec(&[toolchain])?;
    Ok(command)
}

/// Returns a command that runs `program`, which is for the target of the toolchain `attr`, under the pinned QEMU.
pub fn prepare_emulated_command(
    workspace: &Workspace,
    settings: &BuildSettings,
    attr: &str,
    program: &OsStr,
    arguments: &[OsString],
) -> Result<Command> {
    if !Path::new(program).is_file() {
        let diagnostic = Diagnostic::input(format!("{} is not a file", program.display()));
        bail!(diagnostic.hint("--emulate takes the path of a program for the target"));
    }
    let store = workspace.open_store()?;
    let builder = Builder { workspace, store: &store, settings };
    let toolchain = builder.realise_attrs(&[attr])?;
    let toolchain_path = store.output_path(&toolchain[0]);
    let profile = Profile::read(&toolchain_path)?;
    let layers = builder.realise_attrs(&profile.list_emulator_attributes()?)?;
    let layer_paths: Vec<_> = layers.iter().map(|id| store.output_path(id)).collect();
    let command = profile.build_emulator_command(&toolchain_path, &layer_paths, program, arguments)?;
    store.close_for_exec(&[toolchain, layers].concat())?;
    Ok(command)
}

/// Like [`prepare_emulated_command`], with the directory `sysroot` as the program's `/`.
///
/// The command executes the current program again, whose `main` must call [`crate::main`].
pub fn prepare_rooted_command(
    workspace: &Workspace,
    settings: &BuildSettings,
    attr: &str,
    sysroot: &Path,
    program: &OsStr,
    arguments: &[OsString],
) -> Result<Command> {
    let program = RootedProgram::locate(sysroot, program)?;
    let store = workspace.open_store()?;
    let builder = Builder { workspace, store: &store, settings };
    let profile = Profile::read(&store.output_path(&builder.realise_attrs(&[attr])?[0]))?;
    if profile.os != "linux" {
        let message = format!("--sysroot applies only to Linux, but the `os` of {attr} is `{}`", profile.os);
        bail!(Diagnostic::input(message).hint("remove --sysroot"));
    }
    let layers = builder.realise_attrs(&profile.list_emulator_attributes()?)?;
    let command = profile.build_rooted_command(&store.output_path(&layers[0]), &program, arguments)?;
    store.close_for_exec(&layers)?;
    Ok(command)
}

/// The root has no link yet.
fn realise_toolchain(builder: &Builder, attr: &str) -> Result<(Environment, Root)> {
    let evaluation = evaluate_attrs(builder.workspace, &[attr])?;
    let root = builder.realise_inputs(&evaluation, &evaluation.targets, |plan| {
        let defs = builder.workspace.resolve_defs_directory();
        create_root(plan, attr, &evaluation.targets[0], PathBuf::new(), defs)
            .with_context(|| format!("{attr} is not in the store"))
    })?;
    Ok((Environment::read(&builder.store.output_path(&root.output), attr)?, root))
}
