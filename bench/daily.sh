#!/usr/bin/env bash
# Measures the latency of frequent commands on a warm store.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

# Usage: measure_latency WORK ARGUMENT...
measure_latency() {
  "$tcstore" "${@:2}" > /dev/null
  measure_command 100 : "$tcstore" "${@:2}"
  print_row "$1" "$ms" ms "$mib" - - - "20 ms"
}

measure_latency "\`env\`" env -o toolchain "$toolchain"
measure_latency "\`run\`, of \`true\`" run "$toolchain" -- true
measure_latency "\`list\`" list
