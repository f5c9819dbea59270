# shellcheck shell=bash
# shellcheck source=host/make.sh
. /src/support/make.sh
restore_build_directory /src/tree
make_gcc lto-dump
install -D gcc/lto-dump "$out/bin/$TARGET-lto-dump"
