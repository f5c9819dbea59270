# shellcheck shell=bash
# configure requires a target compiler. The headers need only ARCH, so evaluate just the part that sets it.
# shellcheck disable=SC2034 # the evaluated part of configure reads `target` and calls `fail`
target=$TARGET
fail() { echo "error: musl: $*" >&2 && exit 1; }
eval "$(sed -n '/^# Convert to just ARCH/,/^esac/p' configure)"
make -s ARCH="$ARCH" prefix=/usr DESTDIR="$out" install-headers
