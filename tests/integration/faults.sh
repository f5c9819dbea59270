#!/usr/bin/env bash
# Runs the store's fault injection tests, including those that need root, extra packages or a long time.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

optional_cases=(long)

set_up_suite() {
  ((EUID == 0)) || fail_case "mounting a disk image requires root"
  install_packages xfsprogs e2fsprogs
}

run_store_tests() {
  cd "$repository"
  # A private mount namespace ensures that no image stays mounted if a test is killed.
  TCSTORE_TEST_BINARY=$tcstore unshare --mount cargo test --locked --test cli -- --include-ignored --nocapture store::
}

test_short() {
  export TCSTORE_TEST_KILLS=50 TCSTORE_TEST_CUTS=12 TCSTORE_TEST_STRESS_SECONDS=10
  run_store_tests
}

test_long() {
  export TCSTORE_TEST_KILLS=1000 TCSTORE_TEST_CUTS=200 TCSTORE_TEST_STRESS_SECONDS=600
  run_store_tests
}

run_cases "$@"
