#!/usr/bin/env bash
# Corrupts a Linux profile's toolchain in several ways, and checks that `tcstore test` reports each cause.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

# The case soft_library applies only to 32-bit Arm with the hard-float ABI.
resolved_profile=$("$tcstore" target show "$profile")
grep -q '^triple = "arm-.*hf"' <<< "$resolved_profile" || optional_cases=(soft_library)

set_up_suite() { realise_paths "pkgs/cross/$profile/gcc" > /dev/null; }

# Usage: assert_defect_reported STAGE REGEX
assert_defect_reported() {
  mkdir defs
  cp "$repository/tests/toolchain/broken.star" defs
  echo "$profile" > defs/profile.txt
  assert_exit_code 1 "$tcstore" test -q "broken/$1"
  assert_matches "$2" "$stdout_file"
}

test_no_crt1() { assert_defect_reported no_crt1 'crt1.o is missing; libc should have installed it'; }

test_host_include() { assert_defect_reported host_include 'the include directory /usr/include is outside the toolchain'; }

test_host_stripped() { assert_defect_reported host_stripped 'libhalf.a.* of another architecture'; }

test_soft_library() { assert_defect_reported soft_library 'libhalf.a(half.o) has the soft float ABI'; }

run_cases "$@"
