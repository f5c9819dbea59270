# shellcheck shell=bash
make -f /src/host-libraries.mk
# The logs are not reproducible, and the archives contain the objects.
find . \( -name config.log -o -name '*.lo' -o -name '*.Po' -o -name '*.o' \) -delete
cp -a . "$out"
