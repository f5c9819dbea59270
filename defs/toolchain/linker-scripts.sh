# shellcheck shell=bash
# Usage: relocate_linker_scripts SYSROOT
# Removes the directories from the file names in linker scripts such as libc.so, so that ld searches for the files.
# ld resolves an absolute name in the sysroot only if the script's real path is in it, which is false in a tree of symlinks.
relocate_linker_scripts() {
  find "$1" -type f \( -name 'lib*.so' -o -name 'lib*.a' \) -size -9 -print0 |
    { xargs -0r grep -IlZE '^[[:space:]]*(GROUP|INPUT)[[:space:]]*\(' || true; } |
    xargs -0r sed -i -E '/(GROUP|INPUT|AS_NEEDED)[[:space:]]*\(/ s#([[:space:](,])=?/[^[:space:](),*]*/#\1#g'
}
