# shellcheck shell=bash
# Move the DLLs next to libc's, so that all redistributable DLLs are in one directory.
mkdir -p "$TARGET/sysroot/usr/bin"
find . -name '*.dll' ! -path '*/sysroot/*' -exec mv -t "$TARGET/sysroot/usr/bin" {} +
find . -type d -empty -delete
# ld writes a timestamp into an import library's symbol index. ranlib -D zeroes it.
"$TARGET-ranlib" -D "$TARGET"/lib/{*.dll.a,libgcc_s.a}
