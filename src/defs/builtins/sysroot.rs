//! `sysroot_tree`: a stage with the part of a root file system that a toolchain needs.

use super::stage::{List, add_stage};
use crate::{
    defs::{loader::Loader, overlay::format_bundled_sysroot_path, stage_value::StageValue},
    model::{Kind, SysrootSource},
};
use anyhow::ensure;
use either::Either;
use starlark::{environment::GlobalsBuilder, eval::Evaluator, starlark_module};

#[starlark_module]
pub fn register_functions(globals: &mut GlobalsBuilder) {
    fn sysroot_tree(
        name: &str,
        source: Either<&str, List<&StageValue>>,
        eval: &mut Evaluator,
    ) -> anyhow::Result<StageValue> {
        let loader = Loader::from_evaluator(eval)?;
        let source = match source {
            Either::Left(reference) => SysrootSource::Path {
                path: std::path::absolute(loader.overlay.locate_sysroot(reference))?,
                bundled_path: format_bundled_sysroot_path(reference),
            },
            Either::Right(parts) => {
                for part in &parts.items {
                    let is_file = loader.graph.borrow()[part.input.stage].is_file();
                    ensure!(!is_file, "{part} is a file; pass the result of `unpack` to `sysroot_tree`");
                }
                SysrootSource::Parts(parts.items.iter().map(|part| part.input.clone()).collect())
            }
        };
        add_stage(loader, name.parse()?, Kind::Sysroot(source))
    }
}
