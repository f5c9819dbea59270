# shellcheck shell=bash
runtime_options=(
  "-DLLVM_ENABLE_RUNTIMES=libunwind;libcxxabi;libcxx" -DCMAKE_INSTALL_PREFIX=/usr -DLIBCXX_HAS_MUSL_LIBC=ON
  -D{LIBUNWIND,LIBCXXABI,LIBCXX}_USE_COMPILER_RT=ON -DLIBCXXABI_USE_LLVM_UNWINDER=ON
  -D{LIBUNWIND,LIBCXXABI}_ENABLE_ASSERTIONS=OFF
  -D{LLVM,LIBUNWIND,LIBCXXABI,LIBCXX}_INCLUDE_TESTS=OFF -D{LLVM,LIBUNWIND,LIBCXX}_INCLUDE_DOCS=OFF -DLIBCXX_INCLUDE_BENCHMARKS=OFF
  # Embed libc++abi in libc++, so that a static link needs only -lc++.
  -DLIBCXX_ENABLE_STATIC_ABI_LIBRARY=ON -DLIBCXXABI_ENABLE_SHARED=OFF
  # try_compile must not link the libraries that this stage builds.
  "-DCMAKE_EXE_LINKER_FLAGS=--unwindlib=none -nostdlib++"
)
build_llvm_project runtimes "${runtime_options[@]}"
# An empty archive, for makefiles that pass -latomic. The functions are in the builtins.
"$TARGET-ar" rcs "$out/usr/lib/libatomic.a"
