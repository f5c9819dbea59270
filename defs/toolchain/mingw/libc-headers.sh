# shellcheck shell=bash
mapfile -t extra_flags < <(printf %s "$CONFIGURE_FLAGS")

# Usage: build_component SOURCE_DIRECTORY [CONFIGURE_FLAG...]
build_component() (
  mkdir -p "$1"
  cd "$1" || exit
  "$CONFIG_SHELL" "/src/mingw/$1/configure" --build="$BUILD" --host="$TARGET" --prefix=/usr "${@:2}" "${extra_flags[@]}"
  make -s
  make -s DESTDIR="$out" install
)

build_component mingw-w64-headers
# GCC searches SYSROOT/mingw.
ln -s usr "$out/mingw"
