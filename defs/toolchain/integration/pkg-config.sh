#!/bin/sh
# Runs the build machine's pkg-config for the target's libraries.
sysroot=$(readlink -f -- "$0")
# toolchain.cmake sets TCSTORE_SYSROOT to CMAKE_SYSROOT.
sysroot=${TCSTORE_SYSROOT:-${sysroot%/bin/*}/@TRIPLE@/sysroot}
export PKG_CONFIG_SYSROOT_DIR="$sysroot" PKG_CONFIG_LIBDIR="@PKG_CONFIG_PATH@"
# pkgconf's default sysroot rules corrupt a sysroot path that contains a space.
export PKG_CONFIG_FDO_SYSROOT_RULES=1
exec pkg-config "$@"
