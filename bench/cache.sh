#!/usr/bin/env bash
# Compares the binary cache with Nix (zstd) and nginx, or with a baseline.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
work_directory=$(mktemp -d "$work_directory/run.XXXXXX")
cd "$work_directory"
# shellcheck source=bench/compare.sh
source "$bench_directory/compare.sh"
# shellcheck source=bench/servers.sh
source "$bench_directory/servers.sh"
trap 'stop_servers; remove_paths "$work_directory"' EXIT
www=$work_directory/www
access_log=$work_directory/access.log
mkdir "$www"

# Prints the peer's figure divided by $1, for a bar.
divide_peer_figure() { has_baseline || jq -n "$peer_figure / $1 * 1000 | round / 1000"; }
to_mib() { jq -n "($1) / 1048576 * 10 | round / 10"; }
sum_file_mib() { to_mib "$(find "$1" -type f -printf '%s\n' | jq -s add)"; }

sum_served_mib() {
  # nginx logs a request only after it has sent the response.
  sleep 0.2
  to_mib "$(cut -d' ' -f1 "$access_log" | jq -s add)"
}

# Prints a shell command that moves the path $1 aside and clears the access log.
# The path is not deleted, because ext4 is slow to reuse inodes that were freed seconds ago.
format_reset_command() {
  echo "[[ ! -e ${1@Q} ]] || mv ${1@Q} \"\$(mktemp -d -p ${work_directory@Q})\"; : >${access_log@Q}; sync"
}

# Prints the peak memory of a process and its children, in MiB.
get_peak_memory() {
  to_mib "$(for process in "$1" $(pgrep -P "$1"); do cat "/proc/$process/status"; done |
    awk '/^VmHWM/ { sum += $2 } END { print sum }') * 1024"
}

public_key=$("$tcstore" -q key generate bench)
push=(./tcstore push "$toolchain" --key "$work_directory/bench.key")
realise_options=(--store client -q --no-link --no-build --trust "$public_key")
realise=(./tcstore realise "$toolchain" "${realise_options[@]}")
port=$(find_free_port)
url=http://127.0.0.1:$port
start_nginx "$work_directory" "$port"
nginx_pid=${server_pids[-1]}

nix=(env "HOME=$work_directory/home" "XDG_CACHE_HOME=$work_directory/home" nix --quiet --extra-experimental-features nix-command)
nix_key=
nix_path=
if ! has_baseline; then
  "${nix[@]}" key generate-secret --key-name bench > nix.key
  nix_key=$("${nix[@]}" key convert-secret-to-public < nix.key)
  toolchain_path=$("$tcstore" -q realise --no-link --no-build "$toolchain")
  nix_path=$("${nix[@]}" --store "$work_directory/nix" store add-path --name gcc "$toolchain_path")
fi
# Nix caches the results of its queries, and would skip the work.
nix+=(--narinfo-cache-positive-ttl 0 --narinfo-cache-negative-ttl 0)
nix_copy=("${nix[@]}" --store "$work_directory/nix-client" --trusted-public-keys "$nix_key" copy --from "$url/nix" "$nix_path")
reset_nix_client=$(format_reset_command "$work_directory/nix-client")
reset_client=$(format_reset_command client)

measure_peer s 7 "$(format_reset_command "$www/nix")" "${nix[@]}" --store "$work_directory/nix" copy "$nix_path" \
  --to "file://$www/nix?compression=zstd&secret-key=$work_directory/nix.key"
measure_variants 7 "$(format_reset_command "$www/{variant}")" "${push[@]}" --to "$www/{variant}"
print_comparison "push to a directory" s "Nix, zstd" "< $peer_figure"

has_baseline || peer_figure=$(sum_file_mib "$www/nix/nar")
run_per_variant record_samples sum_file_mib "$www/{variant}/archives"
print_comparison "size of the archives" MiB "Nix, zstd" "<= $peer_figure"

# A download evicts large files from the page cache, so the first compilation includes the time to read them.
compile="bin/$triple-gcc -O2 ${bench_directory@Q}/../tests/toolchain/hello.c -latomic -lm -o hello"
measure_peer s 7 "$reset_nix_client" bash -c "${nix_copy[*]@Q} && ${work_directory@Q}/nix-client$nix_path/$compile"
measure_variants 7 "$reset_client" bash -c "tree=\$(${realise[*]@Q} --from $url/{variant}) && \"\$tree\"/$compile"
print_comparison "substitute, then compile and link" s "Nix, zstd" -

measure_peer s 7 "$reset_nix_client" "${nix_copy[@]}"
nix_transfer_mib=-
has_baseline || nix_transfer_mib=$(sum_served_mib)
measure_variants 7 "$reset_client" "${realise[@]}" --from "$url/{variant}"
print_comparison "substitute from nginx" s "Nix, zstd" "<= $(divide_peer_figure 2)"

# Usage: measure_transfer_mib CACHE_NAME
measure_transfer_mib() {
  : > "$access_log"
  "${realise[@]}" --from "$url/$1" > /dev/null
  sum_served_mib
}

run_per_variant remove_paths client
run_per_variant record_samples measure_transfer_mib "{variant}"
transfer_mib=$(< current/samples)
peer_figure=$nix_transfer_mib
print_comparison "transfer size of the toolchain" MiB "Nix, zstd" "<= 48"

# A real patch takes minutes to build. This deletes all records, libc, and what is built from libc,
# which is the upper bound for a patch that changes no header.
remove_libc_dependents() {
  local stage output_path
  local stale_paths=()
  for stage in gcc sysroot gcc-runtime libc; do
    output_path=$(./tcstore realise "${toolchain%/*}/$stage" "${realise_options[@]}")
    stale_paths+=(client/{outputs,info}/"${output_path##*/}")
  done
  remove_paths "${stale_paths[@]}" client/records/*
}
run_per_variant remove_libc_dependents
run_per_variant record_samples measure_transfer_mib "{variant}"
peer_figure=$nix_transfer_mib
print_comparison "update of libc and its dependents" MiB "Nix, the tree as one path" "< $(jq -n "$transfer_mib / 4 * 10 | round / 10")"

# Usage: measure_request_rate CACHE_URL CACHE_DIRECTORY ERRORS_FILE
# Prints the requests per second for one record, and appends the number of failed requests to ERRORS_FILE.
measure_request_rate() {
  local key
  key=$(jq -r '.keys[-1]' "$2/roots/"*)
  wrk -t1 -c256 -d5s "$1/records/$key.json" > wrk.log
  awk '/Socket errors/ { count += $4 + $6 + $8 + $10 } /Non-2xx/ { count += $NF } END { print count + 0 }' wrk.log >> "$3"
  awk '/^Requests.sec/ { printf "%d\n", $2 }' wrk.log
}

declare -A variant_urls variant_pids
start_variant_server() {
  local port
  port=$(find_free_port)
  variant_urls[$variant]=http://127.0.0.1:$port
  start_server serve.log "${variant_urls[$variant]}/health" \
    ./tcstore serve "$toolchain" --key "$work_directory/bench.key" --listen "127.0.0.1:$port"
  variant_pids[$variant]=${server_pids[-1]}
}
measure_variant_server() {
  record_samples measure_request_rate "${variant_urls[$variant]}" "$www/$variant" error_counts
  record_peak_mib get_peak_memory "${variant_pids[$variant]}"
}

if ! has_baseline; then
  peer_figure=$(measure_request_rate "$url/current" "$www/current" nginx_error_count)
  peer_mib=$(get_peak_memory "$nginx_pid")
fi
run_per_variant start_variant_server
for _ in 1 2 3; do
  run_per_variant measure_variant_server
done
print_comparison "serve records, 256 connections" requests/s nginx ">= $(divide_peer_figure 2), in < 100 MiB"

has_baseline || peer_figure=$(< nginx_error_count)
run_per_variant record_samples jq -s add error_counts
print_comparison "failed requests for records" requests nginx 0

run_per_variant record_peak_mib sample_peak_mib : "${push[@]}" --to "$www/{variant}-22" --compression 22
run_per_variant remove_paths client
run_per_variant record_samples measure_transfer_mib "{variant}-22"
print_comparison "transfer size of the toolchain, at level 22" MiB - "<= 36"
