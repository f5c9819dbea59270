# shellcheck shell=bash
mapfile -t extra_flags < <(printf %s "$CONFIGURE_FLAGS")
# The musl-gcc wrapper is only for compilers that target another libc.
"$CONFIG_SHELL" ./configure --build="$BUILD" --target="$TARGET" --prefix=/usr --syslibdir=/lib --disable-wrapper \
  CFLAGS=-fstack-protector-strong "${extra_flags[@]}"
make -s
make -s DESTDIR="$out" install
# libc.so is also the dynamic loader. A relative symlink keeps the sysroot relocatable.
ln -sf ../usr/lib/libc.so "$out"/lib/ld-musl-*.so.1
