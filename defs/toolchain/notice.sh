# shellcheck shell=bash
mkdir -p "$out/share/licenses/$NAME" "$out/share/tcstore/components"
while read -r license_file; do cp "/src/source/$license_file" "$out/share/licenses/$NAME"; done <<< "$LICENSE_FILES"

if [[ -d /src/applied ]]; then
  # Each non-empty line becomes a JSON string.
  patch_list=$(sed -e 's/[[:cntrl:]]//g' -e '/^$/d' -e 's/["\]/\\&/g' -e 's/.*/"&"/' /src/applied/patches.txt | paste -sd,)
  COMPONENT="${COMPONENT%\}},\"patches\":[$patch_list]}"
fi
printf '%s\n' "$COMPONENT" > "$out/share/tcstore/components/$NAME.json"
