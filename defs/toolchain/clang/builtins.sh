# shellcheck shell=bash
# try_compile builds static libraries, because executables cannot link before the builtins exist.
# The generic atomic builtins replace GCC's libatomic.
build_llvm_project compiler-rt/lib/builtins -DCMAKE_INSTALL_PREFIX=/lib/clang -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY \
  -DCOMPILER_RT_DEFAULT_TARGET_ONLY=ON -DCOMPILER_RT_BUILD_CRT=ON -DCOMPILER_RT_EXCLUDE_ATOMIC_BUILTIN=OFF \
  -DLLVM_CMAKE_DIR=/src/llvm/llvm/cmake/modules
