#!/usr/bin/env bash
# Compares the engine with Nix or a baseline: trivial stages, no-op builds, and adding a tree to the store.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=bench/compare.sh
source "$bench_directory/compare.sh"

nix_build=(nix-build --store "$work_directory/current/nix" --option sandbox true --option sandbox-paths /bin/sh=/bin/busybox
  --option substituters '' --option build-users-group '' --max-jobs "$(nproc)" -o nix-result)
realise=(./tcstore --store store realise -q)
# Fails if the toolchain is not in the store.
run_per_variant ./tcstore realise -q --no-link --no-build "$toolchain" >&2
run_per_variant "${realise[@]}" --no-link seed/default >&2

# Usage: compare_builds WORK BAR UNIT RUN_COUNT PREPARE NIX_FILE COMMAND...
compare_builds() {
  has_baseline || env -C current "${nix_build[@]}" "$6" > /dev/null 2>&1
  run_per_variant "${@:7}" > /dev/null
  measure_variants "$4" "$5" "${@:7}"
  measure_peer "$3" "$4" "$5" "${nix_build[@]}" "$6"
  print_comparison "$1" "$3" nix-build "$2"
}

run_per_variant write_stages chain 200
run_per_variant write_stages chain 15
run_per_variant write_stages wide 500
compare_builds "200 trivial stages in a chain" 2x s 5 "$update_salt" chain200.nix "${realise[@]}" chain200/all
compare_builds "500 independent trivial stages" 4x s 5 "$update_salt" wide500.nix "${realise[@]}" wide500/all
compare_builds "no-op build of the chain" 2x ms 100 : chain200.nix "${realise[@]}" chain200/all
compare_builds "no-op build of the toolchain (Nix: 15 stages)" 2x ms 100 : chain15.nix \
  ./tcstore realise -q -o toolchain "$toolchain"

write_tree_recipe() {
  generate_tree defs/tree 4000 $((290 << 20))
  echo 'it = local("tree")' > defs/tree.star
}
run_per_variant write_tree_recipe
remove_store="$(declare -f remove_paths); remove_paths added; sync"
measure_variants 5 "$remove_store" ./tcstore --store added realise -q --no-link tree/it
measure_peer s 5 "$remove_store" \
  nix --extra-experimental-features nix-command --store "$work_directory/current/added" store add-path defs/tree
print_comparison "adding 290 MiB in 4,000 files, with a sync (Nix: without)" s "nix store add-path" 2x
remove_paths "${variants[@]}"
