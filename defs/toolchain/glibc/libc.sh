# shellcheck shell=bash
# shellcheck source=support/glibc.sh
. /src/support/glibc.sh
# shellcheck source=../linker-scripts.sh
. /src/linker-scripts.sh
configure_glibc "localedata po timezone"
cat /src/support/subset.mk >> configparms
build_and_install
relocate_linker_scripts "$out"
# GCC searches usr/lib/../lib64, so usr/lib must exist.
mkdir -p "$out/usr/lib"
# The libc-extras stage provides the programs and their data.
rm -rf "${out:?}"/{usr/bin,usr/share,var}
