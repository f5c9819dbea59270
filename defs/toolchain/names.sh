# shellcheck shell=bash
# Creates a symlink PREFIXTOOL to each TARGET-TOOL, for each line of PREFIXES.
mkdir "$out/bin"
while read -r prefix; do
  for program in /src/*/bin/"$TARGET"-*; do
    tool=${program##*/"$TARGET"-}
    if [[ $tool != binutils && $tool != gcc-[0-9]* ]]; then ln -s "$TARGET-$tool" "$out/bin/$prefix$tool"; fi
  done
done <<< "$PREFIXES"
