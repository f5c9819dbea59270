//! Renders a report as terminal text or as HTML.

mod common;
mod html;
mod terminal;
