# shellcheck shell=bash
# shellcheck source=support/glibc.sh
. /src/support/glibc.sh
# Installing headers needs no target compiler: mathvec and multi-arch, which probe it, are disabled, and
# the recipe presets the remaining configure checks.
configure_glibc "iconvdata localedata po timezone" CC="gcc $TARGET_PREDEFINED_MACROS" --disable-{mathvec,multi-arch}
make_glibc install_root="$out" install-headers
# Only a full build generates stubs.h. An empty file is sufficient to build GCC.
touch "$out/usr/include/gnu/stubs.h"
