# shellcheck shell=bash
# nano.specs refers to SYSROOT/include, but the headers are in SYSROOT/usr/include.
find lib -name nano.specs -exec sed -i 's|=/include/newlib-nano|=/usr/include/newlib-nano|' {} +
mkdir "$out/usr"
cp -a include lib "$out/usr"
