#!/bin/sh
# Cargo's linker when the Rust target is also the build machine's. Cargo then uses one linker for both the target's
# programs and build scripts, but the latter must run against the build machine's libc. Only the target's outputs are
# in a directory named after the target. Setting the linker in the target's rustflags would lose it to RUSTFLAGS.
output=
previous=
for argument; do
  case $previous:$argument in
    -o:*) output=$argument ;;
    # rustc passes a long command line in a response file, with one argument per line.
    *:@*) if [ -z "$output" ]; then output=$(sed -n '/^-o$/ { n; p; }' < "${argument#@}"); fi ;;
  esac
  previous=$argument
done
case /$output in
  */@RUST_TARGET@/*) exec '@COMPILER@' "$@" ;;
  *) exec "${HOST_CC:-cc}" "$@" ;;
esac
