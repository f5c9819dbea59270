#!/usr/bin/env bash
# Builds programs for Debian devices, and runs them in root file systems that apt assembles from runtime packages.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

fixtures=$repository/tests/device
development_packages=(libssl-dev libsqlite3-dev libyaml-cpp-dev)
# These cases build GCC 12, or GCC's libraries.
optional_cases=(debian12 debian12_derived debian12_newer_gcc copied_sysroot armv7hf)

set_up_suite() { install_packages cmake make jq pkgconf qemu-user; }

# Usage: get_runtime_root RELEASE
get_runtime_root() {
  local root=$scratch_directory/debian-$1
  local packages=(trixie arm64 libssl3t64 libyaml-cpp0.8)
  if (($1 == 12)); then packages=(bookworm arm64 libssl3 libyaml-cpp0.7); fi
  [[ -d $root ]] || "$fixtures/assemble-root" "$root" "${packages[@]}" base-files libsqlite3-0 >&2
  echo "$root"
}

# Adds the application's packages to the profile `board`, and locks them.
lock_packages() {
  echo "packages = $(jq -cn '$ARGS.positional' --args "${development_packages[@]}")" >> defs/targets/board.toml
  assert_exit_code 2 "$tcstore" realise pkgs/cross/board/gcc
  assert_contains "tcstore lock board" "$stderr_file"
  run_quietly "$tcstore" lock board
}

# Usage: write_profile LINE...
write_profile() {
  mkdir -p defs/targets
  printf '%s\n' "$@" > defs/targets/board.toml
}

# Usage: assert_application_runs ROOT
assert_application_runs() {
  run_quietly "$tcstore" run pkgs/cross/board/gcc -- cmake -S "$fixtures/application" -B build
  run_quietly "$tcstore" run pkgs/cross/board/gcc -- cmake --build build
  assert_prints ok "$tcstore" run -q pkgs/cross/board/gcc --sysroot "$1" --emulate build/application
}

# Usage: check_shipped_profile RELEASE [LINE...]
check_shipped_profile() {
  local root
  root=$(get_runtime_root "$1")
  write_profile "based_on = 'aarch64-debian$1'" "${@:2}"
  lock_packages
  assert_application_runs "$root"
  run_quietly "$tcstore" test pkgs/cross/board/gcc
}

# Usage: check_derived_profile RELEASE
check_derived_profile() {
  local root
  root=$(get_runtime_root "$1")
  run_quietly "$tcstore" init board --from-sysroot "$root"
  lock_packages
  assert_application_runs "$root"
}

test_debian12() { check_shipped_profile 12; }
test_debian13() { check_shipped_profile 13; }
test_debian12_newer_gcc() { check_shipped_profile 12 'gcc_version = "14"'; }
test_debian12_derived() { check_derived_profile 12; }
test_debian13_derived() { check_derived_profile 13; }
test_armv7hf() { run_quietly "$tcstore" test pkgs/cross/armv7hf-debian12/gcc; }

# Without os-release the system is unknown, so `init` uses the directory itself.
test_copied_sysroot() {
  local root
  root=$(get_runtime_root 13)
  "$fixtures/assemble-root" sdk trixie arm64 libc6-dev "${development_packages[@]}"
  run_quietly "$tcstore" init board --from-sysroot sdk
  assert_matches '^sysroot = ' defs/targets/board.toml
  assert_application_runs "$root"
  run_quietly "$tcstore" test pkgs/cross/board/gcc
}

test_default_toolchain_is_too_new() {
  local root
  root=$(get_runtime_root 12)
  run_quietly "$tcstore" run $cross/gcc -- $triple-g++ "$repository/tests/toolchain/hello.cc" -pthread -o hello
  assert_exit_code 1 "$tcstore" run -q $cross/gcc --sysroot "$root" --emulate ./hello
  assert_matches 'version .GLIBC.* not found' "$stderr_file"
}

test_shared_compiler() {
  local expected_path
  expected_path=$(realise_paths $cross/compiler)
  assert_prints "$expected_path" realise_paths -q pkgs/cross/aarch64-debian13/compiler
}

test_bill_of_materials() {
  run_quietly "$tcstore" export pkgs/cross/aarch64-debian13/gcc -o toolchain
  assert_json '[.components[].purl] | any(startswith("pkg:deb/debian/libc6-dev@"))' toolchain/share/tcstore/sbom.cdx.json
}

run_cases "$@"
