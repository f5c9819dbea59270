//! `defs/` is embedded, so a file added there must trigger a rebuild.

fn main() {
    println!("cargo::rerun-if-changed=defs");
}
