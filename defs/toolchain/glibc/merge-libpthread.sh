# shellcheck shell=bash
# Before 2.34, libstdc++ and libgcc reference the thread functions weakly, and a weak reference extracts no archive
# member. With a single member, a static program that uses one of the functions gets all of them.
archive=$(find "$out" -name libpthread.a)
"$TARGET-gcc" -r -nostdlib -Wl,--build-id=none,--whole-archive "$archive" -o libpthread.o
rm "$archive"
"$TARGET-ar" rcsD "$archive" libpthread.o
