#!/usr/bin/env bash
# Compares cold toolchain builds with the three-pass recipe. The other parts use the two glibc toolchains.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

# Prints the busy and the total ticks of all cores.
read_cpu_ticks() { awk '/^cpu / { busy = $2 + $3 + $4 + $7 + $8; print busy, busy + $5 + $6 }' /proc/stat; }

# Usage: measure_cold_build PROFILE STORE
# The store contains only a bundle of the sources, and the build has no network. Writes its
# seconds and its largest process's KiB to PROFILE.usage.
measure_cold_build() {
  local attr=pkgs/cross/$1/gcc
  local tcstore_peak_kib=0
  local max_compiler_count=0
  "$tcstore" export -q --force --sources "$attr" -o sources.tar > /dev/null
  remove_paths "$2" recipes
  "$tcstore" import -q --store "$2" sources.tar -o recipes > /dev/null
  sync

  read -r busy_before total_before < <(read_cpu_ticks)
  /usr/bin/time -f '%e %M' -o "$1.usage" env -C recipes unshare -Ucn \
    "$tcstore" realise --store "$2" --offline --trace "../$1.trace.json" -o "../$1" "$attr" > /dev/null &
  local time_pid=$!
  while sleep 0.5; tcstore_pid=$(pgrep -P $time_pid); do
    tcstore_peak_kib=$(awk -v last="$tcstore_peak_kib" '/^VmHWM/ { last = $2 } END { print last }' "/proc/$tcstore_pid/status" 2> /dev/null || echo "$tcstore_peak_kib")
    compiler_count=$(pgrep -c -r R,S,D -x 'cc1|cc1plus|clang\+\+' 2> /dev/null || true)
    ((compiler_count <= max_compiler_count)) || max_compiler_count=$compiler_count
  done
  wait $time_pid
  read -r busy total < <(read_cpu_ticks)

  print_row "$1: cores busy" "$(awk "BEGIN { printf \"%.1f\", 100 * ($busy - $busy_before) / ($total - $total_before) }")" % - - - - 95%
  print_row "$1: maximum concurrent compilers, sampled twice a second" "$max_compiler_count" "of $(nproc)" - - - - "$(nproc)"
  print_row "$1: tcstore's own peak memory" $((tcstore_peak_kib / 1024)) MiB - - - - "200 MiB"
}

# Usage: print_build_time PROFILE BAR
print_build_time() {
  read -r seconds kib < "$1.usage"
  print_row "cold $1 toolchain" "${seconds%.*}" s $((kib / 1024)) "three-pass recipe" \
    "$(awk '$1 == "total" { print $2 }' classic.times)" $(($(< memory) / 1024)) "$2"
}

measure_cold_build aarch64 "$TCSTORE_STORE"
/usr/bin/time -f %M -o memory "$bench_directory/three-pass" classic > classic.times
cat classic.times >&2
measure_cold_build aarch64-musl "$work_directory/musl-store"

print_build_time aarch64 2x
print_build_time aarch64-musl 3x
print_row "aarch64: size by du" "$(du -sm aarch64/ | cut -f1)" MiB - "three-pass recipe" "$(du -sm classic/prefix | cut -f1)" - "180 MiB"
