# shellcheck shell=bash
# -ffile-prefix-map keeps sandbox paths out of __FILE__, and so out of users' programs.
configure_flags=(--disable-dependency-tracking "CC=$TARGET-gcc --sysroot=$out" "CFLAGS=-O2 -ffile-prefix-map=/src/= -ffile-prefix-map=$out/=/")
build_component mingw-w64-crt --disable-lib32 --with-sysroot="$out/usr" "${configure_flags[@]}"
# GCC uses the win32 thread model. winpthreads is for OpenMP and for programs that include pthread.h.
build_component mingw-w64-libraries/winpthreads "RC=$TARGET-windres -I$out/usr/include" "${configure_flags[@]}"
rm "$out"/usr/lib/*.la
# ld writes a timestamp into an import library's symbol index. ranlib -D zeroes it.
"$TARGET-ranlib" -D "$out"/usr/lib/*.dll.a
