#!/usr/bin/env bash
# Compares the speed of tcstore's compiler with that of the three-pass recipe. Their assembly must be identical.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
tcstore_gcc=$("$tcstore" realise -q --no-link "$toolchain")/bin/$triple-gcc
three_pass_gcc=../toolchain/classic/prefix/bin/$triple-gcc
source=$("$tcstore" realise -q --no-link pkgs/cross/aarch64/gcc-source)

# Preprocessed once, so that both compile identical input.
preprocess_source() { "$tcstore_gcc" -w -E -P "${@:2}" > "$1"; }
for name in deflate inflate trees; do preprocess_source $name.i "$source/zlib/$name.c"; done
for name in cp-demangle regex; do
  preprocess_source $name.i -DHAVE_STDLIB_H -DHAVE_STRING_H -DSTDC_HEADERS -I"$source/include" \
    -idirafter ../toolchain/classic/obj/build_binutils/libiberty "$source/libiberty/$name.c"
done
preprocess_source sample.ii -std=c++20 "$bench_directory/sample.cc"

compare_compilers() {
  local name=$1
  shift
  rm -f ./*.s
  measure_command 7 : "$tcstore_gcc" -w -S "$@"
  local figure=$seconds
  local peak=$mib
  local checksum
  checksum=$(cat ./*.s | cksum)
  measure_command 7 : "$three_pass_gcc" -w -S "$@"
  if [[ $(cat ./*.s | cksum) != "$checksum" ]]; then
    echo "$name: the assembly differs" >&2
    exit 1
  fi
  print_row "$name, to the same assembly" "$figure" s "$peak" "three-pass compiler" "$seconds" "$mib" 0.95x
}
compare_compilers "compiling C at -O2" -O2 ./*.i
compare_compilers "compiling C++ at -O2" -O2 -std=c++20 sample.ii
compare_compilers "compiling C++ at -O0" -O0 -std=c++20 sample.ii
