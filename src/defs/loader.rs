//! Evaluates each Starlark file once, and owns the state that the builtin functions share.

use super::{
    attributes::{Attributes, collect_attributes},
    limit_hook::acquire_limit_guard,
    overlay::{Entry, Overlay},
    profile::{Catalog, Profile},
    stage_value::StageValue,
};
use crate::model::{Diagnostic, Graph, Input, LocalSource, Name, limits};
use anyhow::{Context, Result, bail};
use starlark::{
    any::ProvidesStaticType,
    environment::{FrozenModule, Globals, Module},
    eval::{Evaluator, FileLoader},
    syntax::{AstModule, Dialect, DialectTypes},
    values::{OwnedFrozenValue, Value},
};
use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
    sync::LazyLock,
};

const DIALECT: Dialect = Dialect {
    enable_keyword_only_arguments: true,
    enable_top_level_stmt: true,
    enable_f_strings: true,
    enable_types: DialectTypes::Enable,
    enable_load_reexport: false,
    ..Dialect::Standard
};

/// An argument that Rust passes to a Starlark function.
pub enum Argument {
    Data(serde_json::Value),
    Stage(Input),
}

#[derive(Clone)]
pub struct LoadedFile {
    pub module: FrozenModule,
    pub attributes: Attributes,
}

#[derive(ProvidesStaticType)]
pub struct Loader {
    pub overlay: Overlay,
    pub graph: RefCell<Graph>,
    /// The user's files and directories that were passed to `local`, by their path in `defs/` and `exclude` argument.
    pub local_sources: RefCell<BTreeMap<(String, Vec<String>), LocalSource>>,
    /// The passwords in the URLs that were passed to `fetch`.
    pub url_passwords: RefCell<BTreeSet<String>>,
    /// Set once attributes have been listed. Stages may then lack their packages, so they must not be built.
    pub is_listing: Cell<bool>,
    /// Lazy, because a run that hits the evaluation cache needs no globals.
    globals: &'static LazyLock<Globals>,
    /// The next three fields identify a file by its display name, which is the only identity that Starlark reports.
    loaded_files: RefCell<HashMap<String, LoadedFile>>,
    entries: RefCell<HashMap<String, Entry>>,
    load_stack: RefCell<Vec<String>>,
    catalog: OnceCell<Catalog>,
    profiles: RefCell<HashMap<String, Rc<Profile>>>,
}

impl Loader {
    pub fn new(overlay: Overlay, globals: &'static LazyLock<Globals>) -> Self {
        Self {
            overlay,
            graph: RefCell::default(),
            local_sources: RefCell::default(),
            url_passwords: RefCell::default(),
            is_listing: Cell::new(false),
            globals,
            loaded_files: RefCell::default(),
            entries: RefCell::default(),
            load_stack: RefCell::default(),
            catalog: OnceCell::new(),
            profiles: RefCell::default(),
        }
    }

    pub fn from_evaluator<'a>(evaluator: &Evaluator<'_, 'a, '_>) -> Result<&'a Self> {
        evaluator.extra.and_then(|extra| extra.downcast_ref()).context("the evaluator has no loader")
    }

    pub fn resolve_profile(&self, name: &str) -> Result<Rc<Profile>> {
        if let Some(profile) = self.profiles.borrow().get(name) {
            return Ok(profile.clone());
        }
        let profile = Rc::new(Profile::resolve(&self.overlay, self.load_catalog()?, name)?);
        self.profiles.borrow_mut().insert(name.to_owned(), profile.clone());
        Ok(profile)
    }

    pub fn load_catalog(&self) -> Result<&Catalog> {
        match self.catalog.get() {
            Some(catalog) => Ok(catalog),
            None => Catalog::read(&self.overlay).map(|catalog| self.catalog.get_or_init(|| catalog)),
        }
    }

    pub fn has_resolved_profiles(&self) -> bool {
        !self.profiles.borrow().is_empty()
    }

    /// Resolves `reference` relative to the file that calls the running builtin function.
    pub fn resolve_from_caller(&self, evaluator: &Evaluator, reference: &str) -> Result<Entry> {
        let entries = self.entries.borrow();
        let caller = evaluator.call_stack_top_location().and_then(|location| entries.get(location.filename()));
        self.overlay.resolve(caller.map_or("", |entry| &entry.path), reference)
    }

    pub fn load_file(&self, file: &Entry) -> Result<LoadedFile> {
        let name = file.to_string();
        if let Some(loaded) = self.loaded_files.borrow().get(&name) {
            return Ok(loaded.clone());
        }
        self.check_load_stack(&name)?;
        self.entries.borrow_mut().insert(name.clone(), file.clone());
        self.load_stack.borrow_mut().push(name.clone());
        let result = self.evaluate_file(file, &name);
        self.load_stack.borrow_mut().pop();
        let loaded = result.map_err(convert_to_input_error)?;
        self.loaded_files.borrow_mut().insert(name, loaded.clone());
        Ok(loaded)
    }

    /// Fails if loading the file `name` would form a cycle or exceed the depth limit.
    fn check_load_stack(&self, name: &str) -> Result<()> {
        let stack = self.load_stack.borrow();
        if let Some(start) = stack.iter().position(|loading| loading == name) {
            bail!(Diagnostic::input(format!(
                "files load each other in a cycle: {} -> {name}",
                stack[start..].join(" -> ")
            )));
        }
        if stack.len() >= limits::MAX_LOAD_DEPTH {
            let message = format!(
                "{name}: the chain of loads from {} exceeds the limit of {} files",
                stack[0],
                limits::MAX_LOAD_DEPTH
            );
            bail!(Diagnostic::input(message).hint("load values from the file that defines them"));
        }
        Ok(())
    }

    fn evaluate_file(&self, file: &Entry, name: &str) -> Result<LoadedFile> {
        let _guard = acquire_limit_guard(name)?;
        let ast =
            AstModule::parse(name, file.read_text()?, &DIALECT).map_err(|error| convert_starlark_error(error, name))?;
        // Imports are loaded first, so that an error in another file is reported once, at its own location.
        let mut imports = Imports::default();
        for load in ast.loads() {
            let add_location = |error| Diagnostic::input(format!("{}: {error:#}", load.span));
            let imported = self.overlay.resolve(&file.path, load.module_id).map_err(add_location)?;
            imports.0.insert(load.module_id.to_owned(), self.load_file(&imported)?.module);
        }
        Module::with_temp_heap(|module| {
            let mut evaluator = self.create_evaluator(&module)?;
            evaluator.set_loader(&imports);
            evaluator.eval_module(ast, self.globals).map_err(|error| convert_starlark_error(error, name))?;
            drop(evaluator);
            let module = module.freeze().map_err(|error| convert_starlark_error(error.into(), name))?;
            let prefix = file.path.trim_end_matches(".star");
            let mut attributes = Vec::new();
            for variable in module.names() {
                if let Ok(value) = module.get(&variable) {
                    let attr = format!("{prefix}/{}", variable.as_str());
                    attributes.extend(self.assign_attributes(&attr, value.value())?);
                }
            }
            Ok(LoadedFile { module, attributes })
        })
    }

    fn create_evaluator<'v, 'a>(&'a self, module: &'a Module<'v>) -> Result<Evaluator<'v, 'a, 'static>> {
        let mut evaluator = Evaluator::new(module);
        evaluator.extra = Some(self);
        evaluator.set_max_tick_count(limits::MAX_STARLARK_STEPS)?;
        evaluator.set_max_heap_size(limits::MAX_STARLARK_HEAP_BYTES)?;
        Ok(evaluator)
    }

    /// Returns the top-level value `name` of `file`.
    pub fn load_value(&self, file: &Entry, name: &str) -> Result<OwnedFrozenValue> {
        // Avoids cloning the file's attributes, since every `derivation` call loads the default seed.
        if let Some(loaded) = self.loaded_files.borrow().get(&file.to_string()) {
            return loaded.module.get(name);
        }
        self.load_file(file)?.module.get(name)
    }

    /// Calls `function` of the file at `path`, and passes the result to `convert` while its heap is alive.
    pub fn call_function<T>(
        &self,
        path: &str,
        function: &str,
        arguments: &[Argument],
        convert: impl FnOnce(Value) -> Result<T>,
    ) -> Result<T> {
        let file = self.overlay.resolve("", path)?;
        let function = self.load_value(&file, function).map_err(convert_to_input_error)?;
        let file_name = file.to_string();
        let _guard = acquire_limit_guard(&file_name)?;
        Module::with_temp_heap(|module| {
            let function = module.heap().access_owned_frozen_value(&function);
            let allocate_argument = |argument: &Argument| match argument {
                Argument::Data(data) => module.heap().alloc(data),
                Argument::Stage(input) => module.heap().alloc(StageValue::new(&self.graph.borrow(), input.clone())),
            };
            let arguments: Vec<_> = arguments.iter().map(allocate_argument).collect();
            let result = self.create_evaluator(&module)?.eval_function(function, &arguments, &[]);
            convert(result.map_err(|error| convert_starlark_error(error, &file_name))?)
        })
    }

    /// Records and returns the attributes of the stages in `value`, which has the attribute `attr`.
    pub fn assign_attributes(&self, attr: &str, value: Value) -> Result<Attributes> {
        let attributes = collect_attributes(attr, value)?;
        for (attr, input) in attributes.iter().filter(|(_, input)| input.output == Name::out()) {
            self.graph.borrow_mut().set_attr(input.stage, attr);
        }
        Ok(attributes)
    }
}

/// Starlark's message includes the location, the call stack and any cause. The errors for the step and heap limits
/// have no location, so they get `file_name`.
fn convert_starlark_error(error: starlark::Error, file_name: &str) -> anyhow::Error {
    if error.span().is_none() {
        // The lines after the first are advice on spans.
        let message = error.without_diagnostic().to_string();
        return Diagnostic::input(format!("{file_name}: {}", message.lines().next().unwrap_or_default())).into();
    }
    let text = error.to_string();
    let (stack, message) = text.split_once("error: ").unwrap_or(("", &text));
    let stack = if stack.matches("\n  * ").count() > 1 { stack } else { "" };
    Diagnostic::input(format!("{}\n{stack}", message.trim_end()).trim_end()).into()
}

/// Any failure to load a file is an error in the user's input.
fn convert_to_input_error(error: anyhow::Error) -> anyhow::Error {
    if error.downcast_ref::<Diagnostic>().is_some_and(|diagnostic| diagnostic.is_input) {
        return error;
    }
    Diagnostic::input(format!("{error:#}")).into()
}

/// The modules that one file loads, by the path in its `load` statements.
#[derive(Default)]
struct Imports(HashMap<String, FrozenModule>);

impl FileLoader for Imports {
    fn load(&self, path: &str) -> starlark::Result<FrozenModule> {
        Ok(self.0.get(path).with_context(|| format!("`{path}` was not loaded"))?.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reaching the real limit takes minutes in an unoptimised build.
    #[test]
    fn the_step_limit_error_names_the_file() {
        let source = "def f():\n  for _ in range(100000): pass\nf()";
        let ast = AstModule::parse("t.star", source.into(), &DIALECT).unwrap();
        let error = Module::with_temp_heap(|module| {
            let mut evaluator = Evaluator::new(&module);
            evaluator.set_max_tick_count(1000).unwrap();
            evaluator.eval_module(ast, &Globals::standard()).unwrap_err()
        });
        let message = convert_starlark_error(error, "t.star").to_string();
        assert!(message.starts_with("t.star: ") && message.contains("1000 ticks"), "{message}");
    }
}
