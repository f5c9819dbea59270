# shellcheck shell=bash
# shellcheck disable=SC2086 # CC and RUNTIME are space-separated lists
# Write config.h directly: it is configure's only output, and configure would probe the build machine.
printf '#define TCC_VERSION "%s"\n%s\n' "$(< /src/tcc/VERSION)" "$CONFIG" > config.h
tcc=$out/bin/$PROGRAM
library_directory=$out/lib/$PROGRAM
mkdir -p "$out/bin"
$CC -w -I. /src/tcc/tcc.c -o "$tcc"
install -D -m 644 -t "$library_directory/include" /src/tcc/include/*.h

# Compile with relative paths, so that the objects contain no sandbox path.
cd /src/tcc || exit
for file in $RUNTIME; do "$tcc" -c "$file" -o "/build/$(basename "${file%.*}").o"; done
"$tcc" -ar rcs "$library_directory/libtcc1.a" /build/*.o
