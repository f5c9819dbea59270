# shellcheck shell=bash
# shellcheck source=host/make.sh
. /src/support/make.sh
restore_build_directory /src/tree
cp -R /src/core/. "$out"
chmod -R u+w "$out"

if [[ $WITH_CXX == True ]]; then
  make_gcc cc1plus lto1 xg++
  cp gcc/cc1plus "$libexec_directory"
  cp gcc/xg++ "$out/bin/$TARGET-g++"
  cp gcc/xg++ "$out/bin/$TARGET-c++"
else
  make_gcc lto1
fi
cp gcc/lto1 "$libexec_directory"
