#!/usr/bin/env bash
# Compares with Nix: verifying the toolchain, and collecting 2,000 and 20,000 outputs.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

remove_paths nix-store garbage-store
nix=(--store "$work_directory/nix-store")

output=$("$tcstore" realise --no-link --offline "$toolchain")
copy=$(nix-store "${nix[@]}" --add "$output")
measure_command 10 true nix-store "${nix[@]}" --verify-path "$copy"
peer=(nix-store "$seconds" "$mib")
measure_command 10 true "$tcstore" verify "$output"
print_row "verify the toolchain, $(du -sm "$output" | cut -f1) MiB" "$seconds" s "$mib" "${peer[@]}" "twice as fast"

# Usage: measure_collection PREPARE REPORT COMMAND...
# Sets `seconds` to the median of three runs, each of which must print REPORT.
measure_collection() {
  for _ in 1 2 3; do
    remove_paths "$parent_directory"/{nix,garbage}-store
    $1 > /dev/null
    sync -f "$parent_directory"
    /usr/bin/time -f '%e %M' -o timing "${@:3}" > report 2>&1
    grep -q "$2" report
    cat timing
  done | sort -n > timings
  read -r seconds mib < <(awk 'NR == 2 { print $1, int($2 / 1024) }' timings)
}

create_nix_garbage() {
  nix-instantiate --store "$parent_directory/nix-store" --eval --strict --read-write-mode --option fsync-metadata false \
    --expr "builtins.genList (n: builtins.toFile \"f\" (toString n)) $count"
}

create_tcstore_garbage() {
  echo "all = merge('all', [files('f', {str(n): str(n)}) for n in range($count - 1)])" > garbage-defs/garbage.star
  "$tcstore" --store "$parent_directory/garbage-store" --defs garbage-defs realise --quiet --no-link garbage/all
}

# A disk's deletion rate may depend on the number of deletions, so tmpfs is measured too.
tmpfs_directory=$(mktemp -dp /dev/shm)
trap 'remove_paths "$tmpfs_directory"' EXIT
mkdir -p garbage-defs
for parent_directory in "$tmpfs_directory" "$work_directory"; do
  for count in 2000 20000; do
    measure_collection create_nix_garbage "^$count store paths deleted" nix-store --store "$parent_directory/nix-store" --gc
    peer=(nix-store "$seconds" "$mib")
    measure_collection create_tcstore_garbage ": $count outputs" "$tcstore" --store "$parent_directory/garbage-store" gc
    print_row "gc, $count outputs, on $(findmnt -no FSTYPE -T "$parent_directory" | tail -n 1)" "$seconds" s "$mib" "${peer[@]}" "linear"
  done
done
remove_paths nix-store garbage-store garbage-defs
