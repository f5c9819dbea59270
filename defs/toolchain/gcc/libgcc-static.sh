# shellcheck shell=bash
make -f /src/libraries.mk static
cp -a "staged$PREFIX/." "$out"
# glibc links with -lgcc_eh. With --disable-shared, that code is in libgcc.a.
ln -s libgcc.a "$(echo "$out/lib/gcc/$TARGET"/*)/libgcc_eh.a"
