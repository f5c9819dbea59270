# shellcheck shell=bash
# Separates the drivers, which each profile customises, from the programs that profiles share.
cp -R "$out/." "$programs"
chmod -R u+w "$programs"
mkdir "$drivers/bin"
for driver in "$programs/bin/$TARGET"-{gcc,gcc-[0-9]*,g++,c++,cpp}; do
  if [[ -f $driver ]]; then mv "$driver" "$drivers/bin"; fi
done
find "$out/libexec" "/tools/bin/$TARGET-binutils" -type f | sort | xargs cat | sha256sum | cut -c -64 > "$drivers/digest"
