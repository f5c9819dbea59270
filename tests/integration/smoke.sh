#!/usr/bin/env bash
# Compiles C and C++ programs with the aarch64 toolchain, and runs them under QEMU.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

set_up_suite() { install_packages qemu-user; }

test_programs() {
  "$tcstore" realise $cross/gcc
  assert_toolchain_works result
}

run_cases "$@"
