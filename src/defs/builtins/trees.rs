//! `files` and `merge`.

use super::stage::{List, add_stage, ensure_no_secrets};
use crate::{
    defs::{loader::Loader, stage_value::StageValue},
    model::{Kind, Literal, Merge, TreePath, build_literal_tree},
};
use anyhow::ensure;
use either::Either;
use starlark::{environment::GlobalsBuilder, eval::Evaluator, starlark_module, values::dict::UnpackDictEntries};
use std::collections::BTreeMap;

type StringDict<'v> = UnpackDictEntries<&'v str, &'v str>;
/// A stage, or a directory and a stage.
type MergePart<'v> = Either<&'v StageValue, (&'v str, &'v StageValue)>;

#[starlark_module]
pub fn register_functions(globals: &mut GlobalsBuilder) {
    fn files<'v>(
        name: &str,
        #[starlark(default = StringDict::default())] texts: StringDict<'v>,
        #[starlark(require = named, default = StringDict::default())] programs: StringDict<'v>,
        #[starlark(require = named, default = StringDict::default())] links: StringDict<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<StageValue> {
        let mut entries = BTreeMap::new();
        let mut add_entry = |path: &str, content: &str, literal: Literal| {
            ensure_no_secrets(format_args!("`{path}`"), content)?;
            ensure!(entries.insert(TreePath::new(path)?, literal).is_none(), "the path `{path}` is given twice");
            Ok(())
        };
        for (path, text) in texts.entries {
            add_entry(path, text, Literal::File { bytes: text.into(), executable: false })?;
        }
        for (path, text) in programs.entries {
            add_entry(path, text, Literal::File { bytes: text.into(), executable: true })?;
        }
        for (path, target) in links.entries {
            add_entry(path, target, Literal::Link(target.into()))?;
        }
        // Reports an invalid tree here, where the error gets the recipe's location.
        build_literal_tree(&entries)?;
        add_stage(Loader::from_evaluator(eval)?, name.parse()?, Kind::Files { entries, is_file: false })
    }

    fn merge<'v>(
        name: &str,
        parts: Either<List<MergePart<'v>>, UnpackDictEntries<&'v str, &'v StageValue>>,
        #[starlark(require = named, default = List::default())] with_refs: List<&StageValue>,
        #[starlark(require = named)] needs_only: Option<List<String>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<StageValue> {
        let loader = Loader::from_evaluator(eval)?;
        let stages = match parts {
            Either::Left(list) => list.items.into_iter().map(|part| part.right_or_else(|stage| ("", stage))).collect(),
            Either::Right(dict) => dict.entries,
        };
        let mut parts = Vec::new();
        for (directory, stage) in stages {
            parts.push((TreePath::new(directory)?, stage.input.clone()));
        }
        let runtime_inputs =
            loader.graph.borrow().collect_runtime_inputs(with_refs.items.iter().map(|stage| &stage.input));
        parts.extend(runtime_inputs.into_iter().map(|input| (TreePath::default(), input)));
        let merge = Merge { parts, needs_only: needs_only.map(|list| list.items) };
        add_stage(loader, name.parse()?, Kind::Merge(merge))
    }
}
