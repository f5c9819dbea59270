# shellcheck shell=bash
# Equivalent to `make headers_install`, which requires rsync for the copy.
make -s -C /src/linux O=/build headers
find usr/include -name '*.h' -exec cp --parents --target-directory="$out" {} +
