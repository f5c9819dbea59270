#!/usr/bin/env bash
# Runs the acceptance checks of `tcstore test` on a profile's compilers.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

test_gcc() { "$tcstore" test "pkgs/cross/$profile/gcc"; }

test_clang() { "$tcstore" test "pkgs/cross/$profile/clang"; }

run_cases "$@"
