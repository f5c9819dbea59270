# shellcheck shell=bash
# shellcheck source=support/glibc.sh
. /src/support/glibc.sh
configure_glibc ""
make -s
make -s install_root="$out" install
# Keep only the files that the libc stage omits: charset converters, locale sources and programs.
(cd /src/libc && find . ! -type d -print0) | (cd "$out" && xargs -0 rm -f)
find "$out" -mindepth 1 -type d -empty -delete
