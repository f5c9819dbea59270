# shellcheck shell=bash
library_type=static
if [[ $SHARED == yes ]]; then library_type=both; fi
# The sandbox has no network, so subprojects cannot be downloaded.
meson setup ../objects --prefix=/usr --libdir="${libdir#/usr/}" --buildtype=release --default-library="$library_type" \
  --wrap-mode=nodownload "${flags[@]}"
ninja -C ../objects -j "$JOBS"
meson install -C ../objects --no-rebuild
