# shellcheck shell=bash
# Patches the pruned source. A patch may also change files that only the complete source has: those are copied in
# for patching, and removed afterwards.
cp -R /src/source/. "$out"
chmod -R u+w "$out"
cd "$out" || exit
restored_files=()

# Usage: apply_patch FILE NAME
apply_patch() {
  local path
  : > /build/paths
  LC_ALL=C awk -v omitted="$OMITTED_PATHS" -v paths_file=/build/paths -f /src/filter.awk "$1" > /build/filtered.patch
  while read -r path; do
    if [[ ! -e $path && ! -e /src/source/$path && -f /src/complete/$path ]]; then
      install -D -m 644 "/src/complete/$path" "$path"
      restored_files+=("$path")
    fi
  done < /build/paths
  if ! patch --strip=1 --batch --forward --no-backup-if-mismatch --input=/build/filtered.patch > /build/patch.log 2>&1; then
    grep -vE '^(patching file|Hunk #[0-9]+ succeeded)' /build/patch.log
    sed -n 's/.* saving rejects to file //p' /build/patch.log | xargs -rd '\n' cat
    echo "error: the patch $2 does not apply"
    exit 1
  fi
  echo "$2" >> "$patches/patches.txt"
}

if [[ -d /src/fixes ]]; then
  # Debian's series file defines the order. It also lists patches that were not unpacked.
  while read -r name _; do
    if [[ -f /src/fixes/patches/$name ]]; then apply_patch "/src/fixes/patches/$name" "$name"; fi
  done < /src/fixes/patches/series
fi
mapfile -t patch_names < <(printf %s "$PATCH_NAMES")
for index in "${!patch_names[@]}"; do apply_patch "/src/patch-$index" "${patch_names[index]}"; done

for path in "${restored_files[@]}"; do
  rm -f "$path"
  rmdir -p --ignore-fail-on-non-empty "$(dirname "$path")" 2> /dev/null || true
done
