# shellcheck shell=bash
# Shared by the stages that build glibc.

# Usage: configure_glibc EXCLUDED_SUBDIRECTORIES [CONFIGURE_FLAG...]
configure_glibc() {
  local extra_flags
  mapfile -t extra_flags < <(printf %s "$CONFIGURE_FLAGS")
  # Debian's tarball omits manual/. Only glibc's tests use support/ and conform/.
  echo "override all-subdirs = \$(if \$(filter yes,\$(build-crypt)),crypt) \$(filter-out manual support conform $1,$(
    sed -n '/^all-subdirs = /,/[^\\]$/ { s/^all-subdirs = //; s/\\$//; p }' /src/glibc/Makeconfig | tr -s '\t\n' '  '
  ))" > configparms
  # A one-time build needs no dependency files, and generating each one spawns four processes.
  echo "override compile-mkdep-flags =" >> configparms
  # -ffile-prefix-map keeps sandbox paths out of __FILE__, and so out of users' programs.
  # CXX=false stops configure from selecting the build machine's g++, which only the tests would use.
  "$CONFIG_SHELL" /src/glibc/configure --build="$BUILD" --host="$TARGET" --prefix=/usr --with-headers=/target/usr/include \
    --enable-kernel="$OLDEST_KERNEL" --disable-{werror,nscd} --without-selinux --enable-stack-protector=strong \
    CXX=false CFLAGS="-O2 -ffile-prefix-map=/build/= -ffile-prefix-map=/src/=" "${@:2}" "${extra_flags[@]}"
  # glibc's top-level Makefile builds subdirectories serially, which leaves cores idle.
  sed '/^\.NOTPARALLEL/d' /src/glibc/Makefile | cat - /src/support/order.mk > top.mk
}

make_glibc() { make -r -s -C /src/glibc objdir=/build "$@"; }

# Only subdir_lib runs in parallel across subdirectories: in later steps, several of them write the same files.
build_and_install() {
  make_glibc -f /build/top.mk subdir_lib
  make_glibc -o subdir_lib lib others
  make_glibc -o subdir_lib install_root="$out" install
}
