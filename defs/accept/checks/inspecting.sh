# shellcheck shell=bash
# Checks that read the toolchain's files, with the seed's readelf, so that they trust none of its programs.

# Usage: inside WHAT PATH...
inside() {
  local path
  for path in "${@:2}"; do
    [[ $(realpath "$path") == "$toolchain"/* ]] || fail "the $1 $path is outside the toolchain"
  done
}

# Usage: include_folders COMPILER LANGUAGE
include_folders() {
  local folders
  mapfile -t folders < <("$1" -E -v -x"$2" /dev/null 2>&1 | sed -n '/^#include "/,/^End of/s/^ //p')
  ((${#folders[@]})) || fail "the compiler lists no include folder"
  inside "include folder" "${folders[@]}"
}

startup_objects() {
  local objects object
  cc -c "$programs"/{main,twice}.c
  for flag in -w -static; do
    mapfile -t objects < <(cc -### $flag main.o twice.o 2>&1 | tail -n 3 | tr -d '"' | tr ' ' '\n' | grep 'crt[^/]*\.o$')
    ((${#objects[@]})) || fail "the link has no startup object"
    for object in "${objects[@]}"; do
      [[ -f $object ]] || fail "$object is missing; $(owner "$object") should have installed it"
    done
    inside "startup object" "${objects[@]}"
  done
}

owner() { if [[ $1 == *crt@(begin|end)* ]]; then echo "the compiler's runtime"; else echo libc; fi; }

# Prints the target's files of one kind: ELF or arch. The folder of the compiler's own libraries comes last.
target_files() {
  local file magic
  find "$toolchain/$PROFILE_TRIPLE" "$(dirname "$(cc -print-libgcc-file-name)")" -type f \
    \( -name '*.[ao]' -o -name '*.so' -o -name '*.so.*' \) | sort | while read -r file; do
    read -r -n 7 -d '' magic < "$file" || true
    if [[ $magic == *@($1)* ]]; then echo "$file"; fi
  done
}

# Prints for each object, and each member of an archive: its name, its machine, and how it passes floats.
describe() {
  # With a second file, readelf names each.
  { readelf -h -A "$@" /dev/null 2> /dev/null || true; } | awk -v OFS='\t' '
    function finish() { if (machine) print name, class " " machine, abi ? abi : is_arm_float ? "soft" : "any" }
    /^File: / { finish(); name = substr($0, 7); machine = abi = is_arm_float = "" }
    $1 == "Class:" { class = $2 }
    $1 == "Machine:" { sub(/^ *Machine: */, ""); machine = $0 }
    /Tag_ABI_FP_number_model/ { is_arm_float = 1 }
    /Tag_ABI_VFP_args: compatible/ { abi = "any" }
    /VFP registers|(hard|double)-float ABI|ABI_FP: [Hh]ard float/ { abi = "hard" }
    /single-float ABI/ { abi = "single" }
    /soft-float ABI|ABI_FP: [Ss]oft float/ { abi = "soft" }
    END { finish() }'
}

one_abi() {
  local files machine abi
  cc -c "$programs/arithmetic.c"
  IFS=$'\t' read -r _ machine abi < <(describe arithmetic.o)
  mapfile -t files < <(target_files 'ELF|arch')
  describe "${files[@]}" | awk -F '\t' -v machine="$machine" -v abi="$abi" '
    { file = $1; sub(/\(.*/, "", file) }
    told[file] { next }
    $2 != machine { told[file] = faults = 1; print $1 " is for the machine \"" $2 "\", not \"" machine "\"" ($2 ~ /None/ ? ": the strip of another architecture does that" : ""); next }
    $3 != "any" && abi != "any" && $3 != abi { told[file] = faults = 1; print $1 " has the " $3 " float ABI, and the compiler the " abi " one" }
    END { if (NR < 100) print "only " NR " objects were found"; exit faults || NR < 100 }'
}

archive_indexes() {
  local file
  while read -r file; do
    [[ $(readelf -c "$file" 2>&1) == *"has no archive index"* ]] || continue
    # One that defines nothing, such as an empty libpthread.a, needs none.
    readelf -sW "$file" 2> /dev/null | awk '$5 ~ /GLOBAL|WEAK/ && $7 != "UND" { found = 1 } END { exit found }' ||
      fail "$file has no index: the ar or strip of another architecture drops it"
  done < <(target_files arch)
}

stack_is_not_executable() {
  cc "$programs"/{main,twice}.c -o program
  # Without the header, only 64-bit PowerPC has a stack that is not executable.
  [[ $(readelf -lW program) == *GNU_STACK* || $PROFILE_ARCH == powerpc64le ]] || fail "a program has no GNU_STACK header"
  local file
  while read -r file; do
    readelf -lW "$file" 2> /dev/null | awk '/GNU_STACK.*RWE/ { found = 1 } END { exit found }' ||
      fail "$file asks for an executable stack"
  done < <(echo program && target_files ELF)
}

early_headers() {
  # Only a build of libc can write these, and GCC's configure reads none of them.
  { diff -rq -x 'stubs*.h' -x newlib.h -x _newlib_version.h /src/early-headers/usr/include "$sysroot/usr/include" || true; } |
    awk -v final="Only in $sysroot" 'index($0, final) != 1 { print; faults = 1 } END { exit faults }'
}

glibc_floor() {
  local version file
  version=$(cc -E -P -include features.h -xc - <<< '__GLIBC__ __GLIBC_MINOR__' | tail -n 1 | tr ' ' .)
  [[ $PROFILE_LIBC_VERSION. == "$version".* ]] || fail "the headers are glibc $version's, and the profile says $PROFILE_LIBC_VERSION"
  cc -pthread "${dynamic[@]}" "$programs"/{threads,counter}.c -o program
  while read -r file; do
    version=$({ echo "$PROFILE_LIBC_VERSION" && readelf -VW "$file" | sed -n 's/.*Name: GLIBC_\([0-9.]\+\) .*/\1/p'; } | sort -V | tail -n 1)
    [[ $version == "$PROFILE_LIBC_VERSION" ]] || fail "$file needs glibc $version, and the profile says $PROFILE_LIBC_VERSION"
  done < <(echo program && target_files ELF)
}
