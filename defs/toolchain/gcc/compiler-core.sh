# shellcheck shell=bash
# shellcheck source=host/make.sh
. /src/support/make.sh
restore_build_directory /src/libraries /src/configuration
# Build only the C front end, which is enough for libc. Later stages add C++ and LTO.
make_gcc LANGUAGES="c gcov gcov-dump gcov-tool" native cpp gcc-cross libgcc-support
# -o keeps the install targets from building the other front ends.
make_gcc LANGUAGES=c DESTDIR=/build/staged -o native -o lang.install-common \
  install-{common,headers,cpp,driver,lto-wrapper,gcc-ar}
cp -a "staged$PREFIX/." "$out"
# GCC 12 installs limits.h in include-fixed, and leaves the header that it includes to fixincludes.
for header in "$out"/lib/gcc/*/*/include-fixed/limits.h; do
  if [[ -f $header ]]; then cp /src/gcc/gcc/gsyslimits.h "${header%/*}/syslimits.h"; fi
done
find "$out" -type d -empty -delete

# libgcc's build reads these generated files.
cp gcc/*.h gcc/libgcc.mvars "$dev"

# Save the build directory without executables, which are already installed or fast to relink.
rm -r staged gcc/pch
find . -name '*.Po' -delete
rm gcc/{cc1,xgcc,gcc-cross,cpp,collect2,lto-wrapper,gcov,gcov-dump,gcov-tool,gcc-ar,gcc-nm,gcc-ranlib}
cp -a . "$tree"
