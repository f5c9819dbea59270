//! Evaluating recipes, and the sources that they name.

mod evaluation;
mod evaluation_cache;
mod export;
mod export_sources;
mod limits;
mod local;
mod sbom;
mod secrets;
mod unpack;
