//! The metrics of `/metrics`.

use super::catalog::Catalog;
use axum::http::StatusCode;
use prometheus_client::{
    encoding::text,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};
use std::fmt;

pub const METRICS_CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Default)]
pub struct Metrics {
    registry: Registry,
    requests: Family<[(&'static str, u16); 1], Counter>,
    response_bytes: Counter,
    pub compressions: Counter,
    records: Gauge,
    archives: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self { registry: Registry::with_prefix("tcstore"), ..Self::default() };
        let registry = &mut metrics.registry;
        registry.register("requests", "Requests by status code", metrics.requests.clone());
        registry.register("response_bytes", "Total length of the responses started", metrics.response_bytes.clone());
        registry.register("compressions", "Archives compressed", metrics.compressions.clone());
        registry.register("records", "Records served from the store", metrics.records.clone());
        registry.register("archives", "Archives served from the store", metrics.archives.clone());
        metrics
    }

    pub fn record_response(&self, status: StatusCode, body_bytes: u64) {
        self.requests.get_or_create(&[("code", status.as_u16())]).inc();
        self.response_bytes.inc_by(body_bytes);
    }

    pub fn encode(&self, catalog: &Catalog) -> Result<String, fmt::Error> {
        self.records.set(catalog.records.len() as i64);
        self.archives.set(catalog.archives.len() as i64);
        let mut encoded = String::new();
        text::encode(&mut encoded, &self.registry)?;
        Ok(encoded)
    }
}
