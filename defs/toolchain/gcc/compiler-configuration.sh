# shellcheck shell=bash
mapfile -t extra_flags < <(printf %s "$CONFIGURE_FLAGS")
configure_flags=(
  --build="$BUILD" --host="$HOST" --target="$TARGET" --prefix="$PREFIX" --program-prefix="$TARGET-"
  # GCC relocates the sysroot with the toolchain if it is under the prefix.
  --with-sysroot="$PREFIX/$TARGET/sysroot"
  # Without the target's headers, configure assumes a very old libc and reports no error.
  --with-build-sysroot=/target
  "--enable-languages=c,c++,lto" --enable-lto --enable-shared --enable-threads=posix
  # A toolchain has one ABI. The seed has no isl, and LTO objects are compressed with zlib.
  --disable-{nls,multilib} --without-{isl,zstd}
  # The supported libcs' headers do not need fixincludes.
  --disable-fixincludes
  # A statically linked compiler cannot load plugins.
  --disable-plugin
  # The directory of libiberty and libcpp for the generator programs, which run on the build machine.
  --with-build-libsubdir="$BUILD_LIBRARIES"
)
# configure probes these tools for assembler and linker features.
for tool in as ld nm objdump readelf; do export "${tool^^}_FOR_TARGET=/tools/bin/$TARGET-$tool"; done
export CC=${HOST_PREFIX}gcc CXX=${HOST_PREFIX}g++ CFLAGS=-O2 CXXFLAGS=-O2 MAKEINFO=missing
export GMPINC="-I/host/include -I/host/include/x86_64-linux-gnu"
export GMPLIBS="-L/host/lib -L/host/lib/x86_64-linux-gnu -lmpc -lmpfr -lgmp"
mkdir /build/gcc
cd /build/gcc || exit
# configure enables the LTO plugin if this file exists. The binutils stage builds the plugin itself.
touch liblto_plugin.la
# `gcc -v` prints this variable, which GCC's top-level configure would set.
export TOPLEVEL_CONFIGURE_ARGUMENTS="gcc/configure ${configure_flags[*]} ${extra_flags[*]}"
"$CONFIG_SHELL" /src/gcc/gcc/configure "${configure_flags[@]}" "${extra_flags[@]}"

# libgcc reads the exact results.
cp auto-host.h "$dev"

# The compiler's stages are keyed on `out`, and do not mount the target's headers. The following edits leave only the
# results that the compiler reads, so sysroots that agree on those share one compiler.
if [[ -f /target/usr/include/limits.h ]]; then has_limits_h=true; else has_limits_h=false; fi
sed -i "s/^LIMITS_H_TEST = \[.*/LIMITS_H_TEST = $has_limits_h/" Makefile
# Only libgcc reads HAVE_SYS_SDT_H.
sed -i '/HAVE_SYS_SDT_H/d' auto-host.h
if [[ $TARGET != powerpc* ]]; then
  # Except on PowerPC, glibc's version only selects _FORTIFY_SOURCE=3 for -fhardened, from 2.35 on. Before 2.33,
  # glibc treats level 3 as level 2. The two versions in between would warn, and keep their own value.
  sed -i -E '/^#define TARGET_GLIBC_MINOR (0|33|34)$/! s/^(#define TARGET_GLIBC_MINOR) .*/\1 35/' auto-host.h
fi
# config.status repeats the results. make only checks its mtime.
: > config.status
rm config.log
cp -a /build/gcc "$out"
