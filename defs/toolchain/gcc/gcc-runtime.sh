# shellcheck shell=bash
make -f /src/libraries.mk runtime
cp -a "staged$PREFIX/." "$out"
cd "$out" || exit
# libtool archives contain absolute build paths.
find . -name '*.la' -delete
rm -rf share/info

# Hard-link the shared libraries into libc's directory, so that C++ programs can run with the sysroot as their root.
mapfile -t shared_libraries < <(find "$TARGET" -maxdepth 2 -name '*.so.*' ! -name '*.py')
if ((${#shared_libraries[@]})); then
  libc_directory=$TARGET/sysroot/$(dirname "$(realpath --relative-to=/target "$("$TARGET-gcc" --sysroot=/target -print-file-name=crt1.o)")")
  mkdir -p "$libc_directory"
  cp -al -t "$libc_directory" "${shared_libraries[@]}"
fi
