#!/bin/sh
# Runs pkg-config for the build machine's libraries, for programs that run during the build.
unset PKG_CONFIG_SYSROOT_DIR PKG_CONFIG_LIBDIR PKG_CONFIG_FDO_SYSROOT_RULES
exec pkg-config "$@"
