# shellcheck shell=bash
# Usage: build_llvm_project SOURCE_DIRECTORY [CMAKE_OPTION...]
build_llvm_project() {
  local cmake_options=() language
  for language in C CXX ASM; do
    # -ffile-prefix-map keeps sandbox paths out of __FILE__, and so out of users' programs.
    cmake_options+=("-DCMAKE_${language}_FLAGS=-O2 -DNDEBUG -ffile-prefix-map=/src/= -ffile-prefix-map=/build/= -ffile-prefix-map=/target/=/")
    cmake_options+=("-DCMAKE_${language}_COMPILER_TARGET=$TARGET")
  done
  cmake -S "/src/llvm/$1" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$ARCH" -DCMAKE_SYSROOT=/target \
    -DCMAKE_C_COMPILER="$TARGET-clang" -DCMAKE_ASM_COMPILER="$TARGET-clang" -DCMAKE_CXX_COMPILER="$TARGET-clang++" \
    -DCMAKE_AR="/tools/bin/$TARGET-ar" -DCMAKE_RANLIB="/tools/bin/$TARGET-ranlib" -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_SKIP_RPATH=ON -DCMAKE_INSTALL_MESSAGE=NEVER "${cmake_options[@]}" "${@:2}"
  make DESTDIR="$out" install
}
