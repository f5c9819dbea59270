#!/bin/sh
# The compiler for Rust's `cc` crate. That crate passes flags for the baseline CPU of the Rust target, which would
# override the profile's. This removes the first occurrence of each, so the same flag from a build script still applies.
baseline_flags=' @BASELINE_FLAGS@ '
for argument; do
  shift
  case $baseline_flags in
    *" $argument "*) baseline_flags="${baseline_flags%%" $argument "*} ${baseline_flags#*" $argument "}" ;;
    *) set -- "$@" "$argument" ;;
  esac
done
exec '@COMPILER@' "$@"
