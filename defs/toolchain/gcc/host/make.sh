# shellcheck shell=bash
# Shared by the stages that use GCC's build directory.

# STMP_FIXINC is cleared because GCC 12 and the makefile fragment for Windows ignore --disable-fixincludes.
make_gcc() {
  make -C /build/gcc -f Makefile -f /src/support/overrides.mk STMP_FIXINC= BUILD_CPPLIB="../$BUILD_LIBRARIES/libcpp/libcpp.a" "$@"
}

# Usage: restore_build_directory TREE...
# Restores what earlier stages saved. All the files have the same mtime, so make considers them up to date.
restore_build_directory() {
  # Not cp -a: the store hard-links identical files, and the copies must be independent.
  cp -R --preserve=timestamps "${@/%//.}" /build
  chmod -R u+w /build
}

# shellcheck disable=SC2034 # used by the scripts that source this file
libexec_directory=$out/libexec/gcc/$TARGET/$(< /src/gcc/gcc/BASE-VER)
