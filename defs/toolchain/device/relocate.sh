# shellcheck shell=bash
# Writes a copy without absolute paths of each linker script and CMake file of /src/sysroot that has one.
cd /src/sysroot || exit

# Usage: copy_text_files PATTERN FIND_TEST...
copy_text_files() {
  find . -type f "${@:2}" -print0 | { xargs -0r grep -IlZE -e "$1" || true; } | xargs -0r cp --parents --no-preserve=mode -t "$out"
}

copy_text_files '(GROUP|INPUT)[[:space:]]*\(' \( -name 'lib*.so' -o -name 'lib*.a' \) -size -9
relocate_linker_scripts "$out"

# CMake does not look up the absolute paths of a package file in the sysroot.
absolute_path='(["; ])(/usr["/;]|/lib/[^/"]+-linux-)'
copy_text_files "$absolute_path" -name '*.cmake'
find "$out" -name '*.cmake' -type f -exec sed -i -E "s#$absolute_path#\\1\${CMAKE_SYSROOT}\\2#g" {} +
