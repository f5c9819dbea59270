//! `--trace`: writes stages and their phases in Chrome's trace format, for Perfetto or chrome://tracing.

use crate::{model::Diagnostic, store::ensure_outside_store};
use anyhow::Result;
use std::{fmt, path::Path};
use tracing::{
    Subscriber,
    field::Field,
    span::{Attributes, Id},
};
use tracing_chrome::{ChromeLayerBuilder, EventOrSpan, FlushGuard};
use tracing_subscriber::{Layer, layer::Context, prelude::*, registry::LookupSpan};

/// The file is complete once the guard is dropped.
pub fn start_trace(path: &Path) -> Result<FlushGuard> {
    ensure_outside_store(path)?;
    let file = fs_err::File::create(path).map_err(Diagnostic::input)?;
    let get_name = |item: &EventOrSpan<_>| match item {
        EventOrSpan::Span(span) => {
            span.extensions().get::<SpanLabel>().map_or(span.name(), |label| &label.0).to_owned()
        }
        EventOrSpan::Event(event) => event.metadata().name().to_owned(),
    };
    let (chrome_layer, guard) =
        ChromeLayerBuilder::new().writer(file).include_locations(false).name_fn(Box::new(get_name)).build();
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(LabelLayer).with(chrome_layer))?;
    Ok(guard)
}

/// The `label` field of a span, which a viewer shows instead of the span's name.
struct SpanLabel(String);

struct LabelLayer;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for LabelLayer {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        attributes.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if let Some(span) = context.span(id).filter(|_| field.name() == "label") {
                span.extensions_mut().insert(SpanLabel(format!("{value:?}")));
            }
        });
    }
}
