#!/usr/bin/env bash
# Measures whether time and memory grow linearly with the input size.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
remove_paths store defs
realise=("$tcstore" --store store realise -q --no-link)
"${realise[@]}" seed/default >&2

# Usage: measure_once WORK ATTR BAR
measure_once() {
  sync
  /usr/bin/time -f '%e %M' -o usage "${realise[@]}" "$2" > /dev/null
  read -r seconds kib < usage
  print_row "$1" "$seconds" s $((kib / 1024)) - - - "$3"
}

for shape in chain wide; do
  for count in 2000 20000; do
    write_stages $shape $count
    bash -c "$update_salt"
    measure_once "$count stages, $shape" "$shape$count/all" "linear"
  done
done
for count in 10000 100000; do
  generate_tree defs/tree $count $((count << 10))
  echo 'it = local("tree")' > defs/tree.star
  measure_once "a tree of $count files" tree/it "linear"
done
# shellcheck disable=SC2016 # the sandbox sets it
echo 'it = derivation(name = "big", script = "head -c 4G /dev/zero > $out/big")' > defs/big.star
measure_once "a stage that writes a 4 GiB file" big/it "200 MiB"
remove_paths store defs
