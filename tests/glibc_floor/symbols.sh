# shellcheck shell=bash
# Compares stub libraries with a real glibc. It shares no code with the generator. Requires tests/integration/lib.sh.

# Usage: list_symbols LIBRARY...
# Prints, for each public definition: SONAME, name, version, "default" or "compat", FUNC or OBJECT:SIZE, and address.
list_symbols() {
  local library
  for library; do
    # sed leaves one field per column: readelf annotates some symbols, and has no name for IFUNC in old files.
    readelf --wide --dyn-syms "$library" | sed 's/\[.*\]//; s/<OS specific>: 10/IFUNC/' | awk -v soname="${library##*/}" '
      $7 ~ /^[0-9]+$/ && $8 ~ /@GLIBC_2/ {
        split($8, parts, /@+GLIBC_/)
        print soname, parts[1], parts[2], $8 ~ /@@/ ? "default" : "compat", $4 == "OBJECT" ? $4 ":" $3 : "FUNC", $2
      }'
  done
}

# Usage: list_stubs SYSROOT
list_stubs() { find "$1/usr" -path '*/stubs/*.so.*'; }

# Usage: list_runtime_libraries SYSROOT
list_runtime_libraries() { find "$1"/lib*/ -maxdepth 1 -name '*.so.*'; }

# Usage: list_linkable_names < SYMBOL_LIST
list_linkable_names() { awk '$4 == "default" { print $2 }' | sort -u; }

# Usage: list_object_aliases < SYMBOL_LIST
# Prints each pair of linkable objects that share an address.
list_object_aliases() {
  awk '$4 == "default" && $5 ~ /OBJECT/ { print $1 ":" $6, $2 }' | sort -u > addresses
  join addresses addresses | awk '$2 < $3 { print $2, $3 }' | sort -u
}

# Usage: write_symbol_lists SYSROOT
# Writes the symbols of the stubs to stub.symbols, and those of the base's libraries to base.symbols.
write_symbol_lists() {
  local libraries
  mapfile -t libraries < <(list_stubs "$1")
  list_symbols "${libraries[@]}" > stub.symbols
  mapfile -t libraries < <(list_runtime_libraries "$1")
  list_symbols "${libraries[@]}" > base.symbols
  assert_matches '^libc.so.6 printf .* default' stub.symbols
  assert_matches '^libc.so.6 printf .* default' base.symbols
}

# Usage: assert_empty DESCRIPTION FILE
assert_empty() { [[ ! -s $2 ]] || fail_case "$1: $(head -n 40 "$2" | paste -sd,)"; }

# Usage: assert_stubs_match SYSROOT FLOOR REAL_SYSROOT
assert_stubs_match() {
  local libraries
  write_symbol_lists "$1"
  mapfile -t libraries < <(list_runtime_libraries "$3")
  # Vendors backport a few symbols with their newer versions.
  list_symbols "${libraries[@]}" | awk -v floor="${2#2.}" '{ split($3, version, ".") } version[2] <= floor + 0' > real.symbols

  # The reference packages omit libnsl, and some have the later loader that exports no allocator. A placeholder only
  # keeps a version defined.
  local ignored_pattern='^libnsl|^ld[^ ]* (malloc|calloc|realloc|free) |_version_placeholder '
  # Only the package of 2.17 has libcrypt.
  [[ $2 == 2.17 ]] || ignored_pattern+='|^libcrypt'
  grep -vE "$ignored_pattern" stub.symbols | cut -d' ' -f1-3,5 | sort -u > actual
  cut -d' ' -f1-3,5 real.symbols | sort -u | comm -13 - actual > difference
  assert_empty "symbols that are not in that library of the real glibc $2, or have another size" difference

  # A name that the base no longer offers is not required. totalorder had other parameter types before 2.31.
  list_linkable_names < base.symbols | grep -v '^totalorder' > base.names
  awk '$4 == "default" { print $2, $3 }' real.symbols | sort -u | join - base.names | sort > expected
  awk '$4 == "default" { print $2, $3 }' stub.symbols | sort -u | comm -13 - expected > difference
  assert_empty "default versions of the real glibc $2 that the stubs lack" difference

  list_object_aliases < real.symbols > expected
  assert_contains "__environ environ" expected
  list_object_aliases < stub.symbols | diff expected -
}
