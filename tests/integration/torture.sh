#!/usr/bin/env bash
# Runs part of GCC's test suite on a Linux profile's toolchain. If a test fails, the logs are kept.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

set_up_suite() { install_packages dejagnu jq; }

# Usage: run_dejagnu TOOL ARGUMENT...
run_dejagnu() {
  local directory
  directory=$(mktemp -d "$log_directory/$1.XXXXXX")
  cat > "$directory/site.exp" << END
set boards_dir [list {$PWD/defs}]
set tmpdir {$directory}
set GCC_UNDER_TEST {$bin_directory/$triple-gcc}
set GXX_UNDER_TEST {$bin_directory/$triple-g++}
set target_alias $triple
set TORTURE_OPTIONS [list -O2]
# Otherwise each test runs twice more, with LTO.
set et_cache(lto,emulated) 0
END
  # The result is read from the summary file, not from the exit code.
  env -C "$directory" "PATH=$bin_directory:$PATH" DEJAGNU=/dev/null \
    runtest --tool "$1" --srcdir "$suite_directory" --target_board emulated \
    --target "$("$suite_directory/../../config.sub" "$triple")" "${@:2}" > /dev/null 2>&1 || true
  grep -q '^# of expected passes' "$directory/$1.sum" || fail_case "no test passed in $directory"
}

test_gcc_suite() {
  # emulated.exp reads ATTR and TCSTORE.
  export ATTR=pkgs/cross/$profile/gcc
  cp -r "$repository/tests/torture" defs
  echo "$profile" > defs/profile.txt
  ulimit -c 0
  realise_paths -q "pkgs/cross/$profile/emulator" > /dev/null
  bin_directory=$("$tcstore" -q realise -o toolchain "$ATTR")/bin
  suite_directory=$("$tcstore" -q realise -o suite torture/suite)/gcc/testsuite
  triple=$(jq -r .triple toolchain/share/tcstore/profile.json)
  # Outside the scratch directory, which is deleted even after a failure.
  log_directory=$(mktemp -d)

  run_dejagnu gcc execute.exp ieee.exp builtins.exp &
  run_dejagnu gcc atomic.exp 'dg.exp=atomic-* sync-* ssp-* stack-protector*'
  run_dejagnu g++ 'dg.exp=eh/*'
  wait $!

  cut -d: -f1 "$log_directory"/*/*.sum | grep -xE '[A-Z]+' | sort | uniq -c
  if grep -hE '^(FAIL|UNRESOLVED|ERROR):' "$log_directory"/*/*.sum; then
    fail_case "the logs are in $log_directory"
  fi
  rm -rf "$log_directory"
}

run_cases "$@"
