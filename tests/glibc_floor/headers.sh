# shellcheck shell=bash
# Compares restricted headers with the stubs. Requires tests/integration/lib.sh and symbols.sh.

# Between them, these select every redirection and inline function.
header_modes=(
  "-xc -D_GNU_SOURCE"
  "-xc -D_GNU_SOURCE -O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 -ffast-math"
  "-xc -std=gnu2x -O2 -fsignaling-nans"
  "-xc++ -nostdinc++"
  "-xc++ -nostdinc++ -O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64"
)

# Usage: write_include_list BASE_LIBC SYSROOT
# Prints an #include for each public header of BASE_LIBC that SYSROOT has.
write_include_list() {
  local header
  # The excluded files are internal or obsolete, are for assembly code, or contain an #error on some architectures.
  find "$1/usr/include" -name '*.h' -printf '%P\n' | sort |
    grep -vE '^(bits|gnu|finclude|rpc|rpcsvc)/|^(regexp|sys/(asm|elf|vm86|regdef|fpregdef)|regdef|fpregdef)\.h$' |
    while read -r header; do
      if [[ -f $2/usr/include/$header ]]; then echo "#include <$header>"; fi
    done
}

# Usage: list_identifiers COMPILER ARGUMENT...
# Prints the identifiers in the preprocessed code, including those in assembler names and macro definitions.
list_identifiers() { "$@" -E -P -dD | grep -oE '\w+' | sort -u; }

# Usage: assert_headers_match COMPILER SYSROOT FLOOR BASE_LIBC BASE_SYSROOT
assert_headers_match() {
  local compiler=$1 sysroot=$2 floor=$3 base_libc=$4 base_sysroot=$5
  local mode flags version
  version=$("$compiler" --sysroot="$sysroot" -E -P -include features.h -xc - <<< '__GLIBC__ __GLIBC_MINOR__' | tail -n 1)
  assert_equal "${version/ /.}" "$floor"

  write_symbol_lists "$sysroot"
  list_linkable_names < stub.symbols > stub.names
  list_linkable_names < base.symbols | comm -23 - stub.names > newer.names
  write_include_list "$base_libc" "$sysroot" > floor.h
  write_include_list "$base_libc" "$base_sysroot" > base.h

  for mode in "${header_modes[@]}"; do
    read -ra flags <<< "$mode"
    "$compiler" --sysroot="$sysroot" "${flags[@]}" -fsyntax-only -Wno-cpp floor.h
    list_identifiers "$compiler" --sysroot="$sysroot" "${flags[@]}" -w floor.h > floor.identifiers
    list_identifiers "$compiler" --sysroot="$base_sysroot" "${flags[@]}" -w base.h > base.identifiers

    comm -12 newer.names base.identifiers >> control
    comm -12 newer.names floor.identifiers > difference
    assert_empty "with $mode, the headers mention symbols newer than $floor" difference
    # Before 2.23, fts_* have no large file support on 32-bit architectures.
    comm -12 stub.names base.identifiers | comm -23 - floor.identifiers | sed '/^fts_/d' > difference
    assert_empty "with $mode, the headers no longer declare symbols of $floor" difference
  done
  [[ -s control ]] || fail_case "expected the base's headers to mention symbols newer than $floor"
}
