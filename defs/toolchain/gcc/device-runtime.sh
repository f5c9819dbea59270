# shellcheck shell=bash
# Adapts GCC's libraries to a device that they are not installed on, so that programs need only what /target has.
cp -R /src/runtime/. "$out"
chmod -R u+w "$out"
cd "$out" || exit
library_directory=$(dirname "$(find "$TARGET" -maxdepth 2 -name libgcc_s.so)")

# Usage: find_device_library SONAME
find_device_library() {
  local path
  for path in /target/usr/{lib/"$MULTIARCH","${library_directory##*/}",lib}/"$1"; do
    if [[ -f $path ]]; then echo "$path" && return; fi
  done
}

list_symbol_versions() { readelf -VW "$1" | awk '/ Index: / { print $NF }' | sort; }

for link in "$library_directory"/*.so; do
  name=${link##*/}
  [[ $name != libgcc_s.so ]] || continue
  soname=$(basename "$(readlink "$link")" | grep -oE '^.*\.so\.[0-9]+')
  device_library=$(find_device_library "$soname")
  list_symbol_versions "$link" > /build/required-versions
  rm "$link"*
  if [[ $device_library && ! $(list_symbol_versions "$device_library" | comm -13 - /build/required-versions) ]]; then
    echo "INPUT ( $soname )" > "$link"
  else
    # libgomp calls dlopen, which is in libdl before glibc 2.34.
    echo "INPUT ( ${name%.so}.a AS_NEEDED ( -ldl ) )" > "$link"
  fi
done

# A process must have one unwinder, so that stays shared. The device's libgcc_s may lack newer arithmetic functions,
# so libgcc.a, which has no unwinder, is searched first.
rm "$library_directory"/libgcc_s.so*
echo "GROUP ( -lgcc libgcc_s.so.1 )" > "$library_directory/libgcc_s.so"

# With stub libraries, the sysroot keeps the shared libraries, so that programs can run in it.
if [[ $IS_DEVICE_SYSROOT == True ]]; then
  rm -r "${TARGET:?}/sysroot"
  if [[ ! $(find_device_library libgcc_s.so.1) ]]; then echo "GROUP ( -lgcc -lgcc_eh )" > "$library_directory/libgcc_s.so"; fi
fi
