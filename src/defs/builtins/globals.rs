//! The global environment, and the functions that create no stage.

use super::{local, locks, script, sources, sysroot, trees};
use crate::{
    defs::{loader::Loader, stage_value::StageValue},
    model::secret::contains_secret_key,
};
use anyhow::ensure;
use starlark::{
    environment::{Globals, GlobalsBuilder, LibraryExtension},
    eval::Evaluator,
    starlark_module,
    values::{Value, none::NoneType},
};
use std::sync::LazyLock;

pub static GLOBALS: LazyLock<Globals> = LazyLock::new(|| {
    GlobalsBuilder::extended_by(&[LibraryExtension::StructType, LibraryExtension::Json])
        .with(local::register_functions)
        .with(locks::register_functions)
        .with(script::register_functions)
        .with(sources::register_functions)
        .with(sysroot::register_functions)
        .with(trees::register_functions)
        .with(register_functions)
        .build()
});

#[starlark_module]
#[starlark_types(StageValue as Stage)]
fn register_functions(globals: &mut GlobalsBuilder) {
    fn read(path: &str, eval: &mut Evaluator) -> anyhow::Result<String> {
        let file = Loader::from_evaluator(eval)?.resolve_from_caller(eval, path)?;
        let text = file.read_text()?;
        ensure!(!contains_secret_key(text.as_bytes()), "{file} contains a secret key, which recipes must not read");
        Ok(text)
    }

    fn load_value<'v>(path: &str, name: &str, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Value<'v>> {
        let loader = Loader::from_evaluator(eval)?;
        let value = loader.load_value(&loader.resolve_from_caller(eval, path)?, name)?;
        Ok(eval.heap().access_owned_frozen_value(&value))
    }

    fn profile<'v>(name: &str, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Value<'v>> {
        Ok(eval.heap().alloc(Loader::from_evaluator(eval)?.resolve_profile(name)?.to_recipe_dict()))
    }

    fn set_attributes(prefix: &str, stages: Value, eval: &mut Evaluator) -> anyhow::Result<NoneType> {
        Loader::from_evaluator(eval)?.assign_attributes(prefix, stages)?;
        Ok(NoneType)
    }
}
