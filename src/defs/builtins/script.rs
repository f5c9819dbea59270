//! `derivation`: a stage that runs a script.

#![expect(clippy::too_many_arguments, reason = "they are the keyword arguments of recipes")]

use super::stage::{List, add_stage, ensure_no_secrets};
use crate::{
    defs::{loader::Loader, stage_value::StageValue},
    model::{
        DEBUG_OUTPUT, Input, Kind, Merge, Name, Script, Strip, TimeLimits, TreePath, globs::check_glob,
        is_variable_name,
    },
};
use anyhow::{Context, Result, bail, ensure};
use starlark::{
    environment::GlobalsBuilder,
    eval::Evaluator,
    starlark_module,
    values::{Value, ValueLike, dict::UnpackDictEntries, none::NoneOr},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

#[starlark_module]
pub fn register_functions(globals: &mut GlobalsBuilder) {
    fn derivation<'v>(
        #[starlark(require = named)] name: &str,
        #[starlark(require = named)] script: &str,
        #[starlark(require = named, default = UnpackDictEntries::default())] srcs: UnpackDictEntries<&str, &StageValue>,
        #[starlark(require = named, default = UnpackDictEntries::default())] env: UnpackDictEntries<String, String>,
        #[starlark(require = named, default = List::default())] tools: List<&StageValue>,
        #[starlark(require = named, default = List::default())] host: List<&StageValue>,
        #[starlark(require = named, default = List::default())] target: List<&StageValue>,
        #[starlark(require = named, default = List::default())] seed: List<&StageValue>,
        #[starlark(require = named, default = List::default())] outputs: List<&str>,
        #[starlark(require = named, default = List::default())] refs: List<&StageValue>,
        #[starlark(require = named)] strip: Option<Value<'v>>,
        #[starlark(require = named, default = List::default())] keep_symbols: List<String>,
        #[starlark(require = named, default = NoneOr::None)] timeout: NoneOr<u32>,
        #[starlark(require = named, default = NoneOr::None)] max_silence: NoneOr<u32>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<StageValue> {
        let loader = Loader::from_evaluator(eval)?;
        let strip = parse_strip_mode(strip)?;
        let outputs = collect_output_names(&outputs.items, strip)?;
        keep_symbols.items.iter().try_for_each(|pattern| check_glob(pattern))?;
        ensure_no_secrets("`script`", script)?;
        for (variable, value) in &env.entries {
            ensure!(is_variable_name(variable), "`env` has {variable:?}, which is not a valid shell variable name");
            ensure!(!outputs.iter().any(|output| **output == *variable), "`env` has {variable:?}, which is an output");
            ensure!(!value.contains('\0'), "the value of {variable} in `env` contains a NUL byte");
            ensure_no_secrets(format_args!("the value of {variable} in `env`"), value)?;
        }

        let mut mounts = BTreeMap::new();
        for (source_name, stage) in srcs.entries {
            mounts.insert(format!("/src/{}", source_name.parse::<Name>()?), stage.input.clone());
        }
        let default_seed = loader.load_value(&loader.overlay.resolve("", "//seed.star")?, "default")?;
        let default_seed =
            default_seed.value().downcast_ref::<StageValue>().context("`default` of seed.star is not a stage")?;
        let seed = [&[default_seed], &seed.items[..]].concat();
        for (mount_point, role, stages) in [
            ("/usr", "seed", seed),
            ("/tools", "tools", tools.items),
            ("/host", "host", host.items),
            ("/target", "target", target.items),
        ] {
            mounts.extend(merge_role_inputs(loader, role, &stages)?.map(|input| (mount_point.to_owned(), input)));
        }

        let convert_to_duration =
            |limit: NoneOr<u32>| limit.into_option().map(|seconds| Duration::from_secs(seconds.into()));
        let script = Script {
            text: script.to_owned(),
            env: env.entries.into_iter().collect(),
            mounts,
            outputs,
            refs: refs.items.iter().map(|stage| stage.input.clone()).collect(),
            strip,
            keep_symbols: keep_symbols.items,
            limits: TimeLimits { total: convert_to_duration(timeout), silence: convert_to_duration(max_silence) },
        };
        add_stage(loader, name.parse()?, Kind::Script(script))
    }
}

fn parse_strip_mode(value: Option<Value>) -> Result<Strip> {
    let Some(value) = value else { return Ok(Strip::Yes) };
    match (value.unpack_bool(), value.unpack_str()) {
        (Some(true), _) => Ok(Strip::Yes),
        (Some(false), _) => Ok(Strip::No),
        (_, Some("split")) => Ok(Strip::Split),
        _ => bail!("`strip` is {value}; use True, False or \"split\""),
    }
}

fn collect_output_names(declared: &[&str], strip: Strip) -> Result<Vec<Name>> {
    ensure!(declared.is_empty() || declared.contains(&"out"), "`outputs` must include \"out\"");
    let implied = ["out"].into_iter().chain((strip == Strip::Split).then_some(DEBUG_OUTPUT));
    let parse_name = |name: &str| {
        ensure!(
            is_variable_name(name) && name == name.to_lowercase(),
            "the output {name:?} must be a lower-case shell variable name"
        );
        Ok(name.parse()?)
    };
    implied.chain(declared.iter().copied()).collect::<BTreeSet<_>>().into_iter().map(parse_name).collect()
}

/// Returns the input to mount for `role`: `stages` and their runtime references, merged unless there is only one.
fn merge_role_inputs(loader: &Loader, role: &str, stages: &[&StageValue]) -> Result<Option<Input>> {
    let graph = loader.graph.borrow();
    let parts = graph.collect_runtime_inputs(stages.iter().map(|stage| &stage.input));
    let parts: Vec<_> = parts.into_iter().map(|input| (TreePath::default(), input)).collect();
    match &parts[..] {
        [] => return Ok(None),
        [(_, only)] if !graph[only.stage].is_file() => return Ok(Some(only.clone())),
        _ => {}
    }
    drop(graph);
    let merge = Kind::Merge(Merge { parts, needs_only: None });
    let stage = add_stage(loader, role.parse()?, merge)?;
    Ok(Some(stage.input))
}
