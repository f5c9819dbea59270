# shellcheck shell=bash
# Copies, not symlinks: the launcher selects the tool by /proc/self/exe. The store deduplicates them.
for tool in $TOOLS; do install -D /src/launcher/launcher "$out/bin/$TARGET-$tool"; done
install -D -m 644 -t "$out/etc/clang" /src/settings/*
