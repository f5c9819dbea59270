#!/usr/bin/env bash
# Measures `lock`, and the toolchains of a distribution profile on a store that has the aarch64 toolchain.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

remove_paths defs
mkdir -p defs/targets

# Usage: write_profile PACKAGE...
write_profile() {
  printf 'based_on = "aarch64-debian13"\npackages = %s\n' "$(jq -cn '$ARGS.positional' --args "$@")" > defs/targets/board.toml
}

# Usage: measure_new_toolchain WORK BAR PACKAGE...
# Downloads are excluded. The run fails if the toolchain already exists, or if it compiles a part of GCC.
measure_new_toolchain() {
  write_profile "${@:3}"
  "$tcstore" -q lock board >&2
  "$tcstore" -q fetch --no-link pkgs/cross/board/gcc > /dev/null
  /usr/bin/time -f '%e %M' -o usage "$tcstore" -q realise --no-link --json pkgs/cross/board/gcc > report.json
  jq -e '.built | length > 0 and all(test("/(binutils|compiler|compiler-core|compiler-libraries)$") | not)' report.json > /dev/null || {
    echo "expected a new toolchain without a new compiler, but the built stages are $(jq -c .built report.json)" >&2
    exit 1
  }
  read -r seconds kib < usage
  print_row "$1" "$seconds" s $((kib / 1024)) - - - "$2"
}

"$tcstore" -q realise --no-link pkgs/cross/aarch64-debian13/gcc >&2
measure_new_toolchain "a change to \`packages\`: OpenSSL and SQLite" "15 s" libssl-dev libsqlite3-dev
measure_new_toolchain "a change to \`packages\`: Boost, curl and GLib" "15 s" libboost-dev libcurl4-openssl-dev libglib2.0-dev

measure_command 3 "rm defs/targets/board.lock" "$tcstore" -q lock board
print_row "\`lock\` of those packages, including the download of Debian's index" "$seconds" s "$mib" - - - "5 s"
