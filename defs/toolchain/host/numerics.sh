# shellcheck shell=bash
# Usage: build_library NAME [FLAG...]
build_library() {
  mkdir -p "/build/$1/doc"
  cd "/build/$1" || exit
  # Debian's GMP tarball omits doc/. configure searches the build directory before the source directory.
  printf 'all install:\n' > doc/Makefile.in
  # GMP's configure tests do not compile as C23, the default from GCC 15.
  "$CONFIG_SHELL" "/src/$1/configure" --build="$BUILD" --host="$HOST" --prefix=/build/staged \
    --disable-{shared,dependency-tracking} CFLAGS="-O2 -std=gnu17 -ffunction-sections -fdata-sections" "${@:2}"
  make -s
  make -s install
}
build_library gmp
build_library mpfr --with-gmp=/build/staged
build_library mpc --with-gmp=/build/staged
# zstd's makefile builds in the source directory.
cp -R --no-preserve=mode /src/zstd/lib /build/zstd
make -s -C /build/zstd PREFIX=/build/staged CFLAGS="-O2 -ffunction-sections -fdata-sections" ZSTD_LEGACY_SUPPORT=0 install-{static,includes}
rm /build/staged/lib/*.la
cp -R /build/staged/{include,lib} "$out"
