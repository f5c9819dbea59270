# shellcheck shell=bash
# Copies a Canadian cross toolchain, and replaces each executable with a script that runs it under QEMU.
cp -R /src/toolchain/. "$out"
chmod -R u+w "$out"
mkdir "$out/emulated"
cp "/usr/bin/$EMULATOR" "$out/emulated/qemu"
cd "$out" || exit
find bin libexec -type f -executable ! -name '*.so' | while read -r program; do
  [[ $(head -c 4 "$program") == *ELF ]] || continue
  mv "$program" emulated
  # shellcheck disable=SC2016 # expanded by the generated script
  printf '#!/bin/sh\nexec /src/toolchain/emulated/qemu -0 "$0" /src/toolchain/emulated/%s "$@"\n' "${program##*/}" > "$program"
  chmod +x "$program"
done
