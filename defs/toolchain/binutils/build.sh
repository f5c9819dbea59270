# shellcheck shell=bash
mapfile -t extra_flags < <(printf %s "$CONFIGURE_FLAGS")
configure_flags=(
  --build="$BUILD" --host="$HOST" --target="$TARGET" --prefix="$PREFIX" --with-sysroot="$PREFIX/$TARGET/sysroot"
  # ar writes no timestamps or owners. ar, nm and ld need plugin support to read LTO objects.
  --enable-deterministic-archives --enable-plugins
  # Skip unused components, and optional libraries that the seed does not provide.
  --disable-{nls,werror,gdb,gprofng,gold,sim,dependency-tracking} --without-{debuginfod,msgpack}
  # Other toolchains compress debug sections with zstd.
  --with-zstd
  # -rpath writes DT_RUNPATH, which LD_LIBRARY_PATH can override, instead of DT_RPATH.
  --enable-new-dtags
  # CTF debug information is read only by Linux kernel tools.
  --disable-libctf
)
# Per-function sections let --gc-sections drop unused code. PIE and unwind tables would only add size.
cflags="-O2 -fno-pie -ffunction-sections -fdata-sections -fno-asynchronous-unwind-tables -w"
# These variables replace pkg-config.
zstd_flags=(-L/host/lib -L/host/lib/x86_64-linux-gnu -lzstd)
export ZSTD_CFLAGS=-I/host/include ZSTD_LIBS=${zstd_flags[*]}
# MAKEINFO=true skips the manuals.
"$CONFIG_SHELL" /src/binutils/configure "${configure_flags[@]}" "${extra_flags[@]}" CFLAGS="$cflags" LDFLAGS=-no-pie MAKEINFO=true
make -f /src/support/plugin.mk cflags="$cflags"
if [[ $MULTIARCH ]]; then
  # ld looks for the dependencies of a shared library only in its built-in directories, not in those of -L.
  sed -i "/^GENSCRIPTS = /s|\"/usr/local/lib |\"/usr/local/lib/$MULTIARCH /lib/$MULTIARCH /usr/lib/$MULTIARCH /usr/local/lib |" ld/Makefile
fi
make MAKEINFO=true
# gprof is not configured for every target.
for makefile in {binutils,gas,ld,gprof}/Makefile; do
  if [[ -e $makefile ]]; then make -C "${makefile%/*}" -f Makefile -f /src/support/parts.mk parts; fi
done

mkdir -p "$out"/{bin,"$TARGET"/bin}
for tool_object in */*.part; do
  program=$(basename "$tool_object" .part)
  tool=${program%-new}
  tool=${tool/cxxfilt/c++filt}
  echo "TOOL(\"$tool\", main_${program//-/_})" >> tools.h
  ln -s "$TARGET-binutils" "$out/bin/$TARGET-$tool"
done
ln -s "$TARGET-binutils" "$out/bin/$TARGET-ld.bfd"
# GCC searches TARGET/bin for these tools.
for tool in ar as dlltool ld ld.bfd nm objcopy objdump ranlib readelf strip; do
  if [[ -L $out/bin/$TARGET-$tool ]]; then ln -s "../../bin/$TARGET-binutils" "$out/$TARGET/bin/$tool"; fi
done

# Link statically, so that the executable does not depend on the host's libc.
"${HOST_PREFIX}gcc" -O2 -static -no-pie -Wl,--gc-sections -I. -o "$out/bin/$TARGET-binutils" /src/support/*.c ./*/*.part lto-plugin.o \
  opcodes/.libs/libopcodes.a bfd/.libs/libbfd.a libsframe/.libs/libsframe.a libiberty/libiberty.a zlib/libz.a "${zstd_flags[@]}" -lm
install -D -t "$out/lib/bfd-plugins" liblto_plugin.so
install -D -t "$out/libexec/gcc/$TARGET/$(< /src/gcc/gcc/BASE-VER)" liblto_plugin.so
install -D -m 644 -t "$out/$TARGET/lib/ldscripts" ld/ldscripts/*.x*
