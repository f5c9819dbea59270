//! Each test creates two directories with a known difference, and checks the findings.

mod archives;
mod malformed;
mod objects;
mod rendering;
mod support;
mod text;
mod trees;
