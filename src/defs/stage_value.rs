//! The Starlark value for one output of a stage.

use crate::model::{Graph, Input, Name};
use allocative::Allocative;
use starlark::{
    any::ProvidesStaticType,
    starlark_simple_value,
    values::{Heap, NoSerialize, StarlarkPagablePanic, StarlarkValue, Value, ValueLike, starlark_value},
};
use std::{fmt, sync::Arc};

#[derive(Clone, Debug, ProvidesStaticType, NoSerialize, StarlarkPagablePanic, Allocative)]
#[allocative(skip)]
pub struct StageValue {
    pub input: Input,
    pub name: Name,
    pub outputs: Arc<[Name]>,
}

starlark_simple_value!(StageValue);

impl StageValue {
    pub fn new(graph: &Graph, input: Input) -> Self {
        let derivation = &graph[input.stage];
        Self { name: derivation.name.clone(), outputs: derivation.outputs().into(), input }
    }
}

impl fmt::Display for StageValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<stage {}.{}>", self.name, self.input.output)
    }
}

#[starlark_value(type = "Stage")]
impl<'v> StarlarkValue<'v> for StageValue {
    fn get_attr(&self, attribute: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let output = self.outputs.iter().find(|name| ***name == *attribute)?.clone();
        Some(heap.alloc(Self { input: Input { stage: self.input.stage, output }, ..self.clone() }))
    }

    fn dir_attr(&self) -> Vec<String> {
        self.outputs.iter().map(Name::to_string).collect()
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(other.downcast_ref::<Self>().is_some_and(|other| other.input == self.input))
    }
}
