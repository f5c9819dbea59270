//! Turns a stage's failure into a message: an excerpt of its log, the likely cause, and the remedy.

pub(crate) mod excerpt;
mod message;
mod owner;
mod patterns;

pub use message::Diagnoser;
