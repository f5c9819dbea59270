//! Names the stages in a Starlark value.

use super::stage_value::StageValue;
use crate::model::{Diagnostic, Input, limits};
use anyhow::{Result, bail};
use starlark::values::{Value, ValueLike, dict::DictRef, structs::StructRef};

/// The nesting depth of structs and dicts down to which a stage gets an attribute. It also bounds the traversal of a
/// dict that contains itself.
const MAX_ATTRIBUTE_DEPTH: usize = 4;

/// Attributes and their stages.
pub type Attributes = Vec<(String, Input)>;

/// Returns the stages in `value`, which has the attribute `attr`.
pub fn collect_attributes(attr: &str, value: Value) -> Result<Attributes> {
    let mut collector = AttributeCollector::default();
    collector.visit_value(attr, value, MAX_ATTRIBUTE_DEPTH);
    if collector.value_count > limits::MAX_EXPORTED_VALUES {
        let message = format!("`{attr}` contains more values than the limit of {}", limits::MAX_EXPORTED_VALUES);
        bail!(Diagnostic::input(message).hint("start its name with `_` if it contains no stages"));
    }
    Ok(collector.attributes)
}

#[derive(Default)]
struct AttributeCollector {
    attributes: Attributes,
    value_count: usize,
}

impl AttributeCollector {
    fn visit_value(&mut self, attr: &str, value: Value, remaining_depth: usize) {
        if let Some(stage) = value.downcast_ref::<StageValue>() {
            self.attributes.push((attr.to_owned(), stage.input.clone()));
            return;
        }
        if remaining_depth == 0 || self.value_count > limits::MAX_EXPORTED_VALUES {
            return;
        }
        let fields = list_fields(value);
        self.value_count += fields.len();
        for (name, field) in fields {
            self.visit_value(&format!("{attr}/{name}"), field, remaining_depth - 1);
        }
    }
}

/// Lists the fields of a struct, or the string-keyed entries of a dict.
fn list_fields<'v>(value: Value<'v>) -> Vec<(&'v str, Value<'v>)> {
    if let Some(fields) = StructRef::from_value(value) {
        return fields.iter().map(|(name, field)| (name.as_str(), field)).collect();
    }
    DictRef::from_value(value)
        .map_or_default(|dict| dict.iter().filter_map(|(key, field)| Some((key.unpack_str()?, field))).collect())
}
