#!/usr/bin/env bash
# Tests profiles whose libc_version is older than the glibc that they build, against real glibc releases.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

fixtures=$repository/tests/glibc_floor
# shellcheck source=tests/glibc_floor/symbols.sh
source "$fixtures/symbols.sh"
# shellcheck source=tests/glibc_floor/headers.sh
source "$fixtures/headers.sh"

# These build glibc 2.36.
optional_cases=(headers_2_34 symbols_2_34)
export LC_ALL=C

set_up_suite() {
  local version
  install_packages binutils qemu-user unzip zstd
  definitions=$PWD/defs
  mkdir -p "$definitions/targets"
  cp "$fixtures/references.star" "$definitions"
  for version in 2.17 2.28 2.31 2.34 2.36 2.38 2.41; do
    printf 'based_on = "aarch64"\nlibc_version = "%s"\n' $version > "$definitions/targets/glibc-${version/./-}.toml"
  done
}

# Usage: realise_stage VERSION STAGE
realise_stage() { realise_paths --defs "$definitions" "pkgs/cross/glibc-${1/./-}/$2"; }

# Usage: unpack_real_glibc VERSION
# Prints the root directory.
unpack_real_glibc() {
  local package
  package=$(realise_paths --defs "$definitions" "references/glibc_${1/./_}")
  mkdir real
  unzip -p "$package"/*.conda 'pkg-*.tar.zst' | tar --zstd -x -C real --strip-components=2 --wildcards '*/sysroot/lib*' --exclude='*/usr/*'
  echo "$PWD/real"
}

# Usage: run_program ROOT PROGRAM
# Eager binding makes the loader reject a missing symbol even if the program never calls it.
run_program() { qemu-aarch64 -L "$1" -E LD_BIND_NOW=1 "$2"; }

# Usage: assert_runs_on_floor_and_base DRIVER ARGUMENT...
assert_runs_on_floor_and_base() {
  "$toolchain/bin/$triple-$1" -Wall -Werror "${@:2}" -o program
  assert_prints 2.17 run_program "$real_root" program
  assert_prints 2.31 run_program "$toolchain/$triple/sysroot" program
}

# Usage: write_probe FUNCTION
# Like an Autoconf test, the program declares FUNCTION itself.
write_probe() { echo "char $1(void); int main(void) { return $1(); }" > probe.c; }

test_acceptance() { "$tcstore" test --defs "$definitions" pkgs/cross/glibc-2-17/gcc; }

test_c_program() {
  toolchain=$(realise_stage 2.17 gcc)
  real_root=$(unpack_real_glibc 2.17)
  local arguments=("$fixtures/system.c" -pthread -ldl -lm)
  assert_runs_on_floor_and_base gcc "${arguments[@]}"
  assert_runs_on_floor_and_base gcc "${arguments[@]}" -O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 -fstack-protector-all
  assert_runs_on_floor_and_base gcc "${arguments[@]}" -fno-pie -no-pie
  readelf --wide --relocs program > relocations
  assert_matches 'COPY.*environ' relocations
}

test_cxx_program() {
  toolchain=$(realise_stage 2.17 gcc)
  real_root=$(unpack_real_glibc 2.17)
  # The package has glibc only. A device also has the unwinder, but need not have libstdc++.
  cp "$toolchain/$triple/sysroot/usr/lib64/libgcc_s.so.1" "$real_root/lib64"
  assert_runs_on_floor_and_base g++ -std=c++17 -O2 "$fixtures/library.cc" -pthread
  # An unwinder older than GCC 7's takes this instruction for SPARC's register window.
  "$toolchain/bin/$triple-readelf" --debug-dump=frames program > frames
  assert_contains DW_CFA_advance_loc frames
  assert_exit_code 1 grep negate_ra_state frames
}

test_static_cxx_program() {
  toolchain=$(realise_stage 2.17 gcc)
  "$toolchain/bin/$triple-g++" -std=c++17 -O2 -static "$fixtures/library.cc" -pthread -o program
  # A call through an unresolved weak reference does nothing on aarch64, so the failure is a deadlock.
  assert_prints 2.31 timeout 120 qemu-aarch64 program
}

# The control for c_program and cxx_program.
test_default_toolchain_fails() {
  toolchain=$(realise_paths $cross/gcc)
  real_root=$(unpack_real_glibc 2.17)
  "$toolchain/bin/$triple-gcc" "$fixtures/system.c" -pthread -ldl -lm -o program
  assert_exit_code 1 run_program "$real_root" program
  assert_contains "version \`GLIBC_2.34' not found" "$stderr_file"
}

test_link_probes() {
  local compiler function
  compiler=$(realise_stage 2.17 gcc)/bin/$triple-gcc
  for function in getrandom explicit_bzero fcntl64 __cxa_thread_atexit_impl pthread_cond_clockwait thrd_create nextup; do
    write_probe $function
    assert_exit_code 1 "$compiler" probe.c -pthread -lm -ldl -lrt -lutil -lresolv
    assert_contains "undefined reference to \`$function'" "$stderr_file"
  done
  write_probe pthread_create
  assert_exit_code 1 "$compiler" probe.c
  run_quietly "$compiler" probe.c -pthread
  write_probe gets
  run_quietly "$compiler" probe.c
  assert_contains "warning: the \`gets' function is dangerous" "$stderr_file"
}

test_indirect_dependencies() {
  local compiler
  compiler=$(realise_stage 2.17 gcc)/bin/$triple-gcc
  "$compiler" -shared -xc - -Wl,--no-as-needed -lpthread -lm -o libdirect.so <<< 'char call_direct(void) { return 0; }'
  write_probe call_direct
  run_quietly "$compiler" probe.c -L. -ldirect -Wl,--verbose
  assert_matches 'found libpthread.so.0 at .*/stubs/' "$stdout_file"

  local link_flags=(-L. "-Wl,--no-as-needed,--copy-dt-needed-entries" -ldirect)
  write_probe pthread_create
  run_quietly "$compiler" probe.c "${link_flags[@]}"
  write_probe pthread_cond_clockwait
  assert_exit_code 1 "$compiler" probe.c "${link_flags[@]}"
  assert_contains "undefined reference to \`pthread_cond_clockwait'" "$stderr_file"
}

# aarch64's libmvec has exp since 2.38, and tanh since 2.40.
test_vector_math() {
  local compiler sysroot
  compiler=$(realise_paths $cross/gcc)/bin/$triple-gcc
  sysroot=$(realise_stage 2.38 sysroot)
  "$compiler" --sysroot="$sysroot" -O3 -ffast-math "$fixtures/vectorised.c" -lm -o program
  readelf --wide --dyn-syms program > symbols
  assert_contains _ZGVnN2v_exp@GLIBC_2.38 symbols
  assert_contains " tanh@GLIBC_2.17" symbols
}

# Usage: check_symbols FLOOR
check_symbols() {
  local sysroot real_root
  sysroot=$(realise_stage "$1" sysroot)
  real_root=$(unpack_real_glibc "$1")
  assert_stubs_match "$sysroot" "$1" "$real_root"
}

test_symbols_2_17() { check_symbols 2.17; }
test_symbols_2_28() { check_symbols 2.28; }
test_symbols_2_34() { check_symbols 2.34; }

# Usage: check_headers FLOOR BASE
# The default compiler serves for every floor, which saves building GCC's libraries for each.
check_headers() {
  local compiler sysroot base_libc base_sysroot
  compiler=$(realise_paths $cross/gcc)/bin/$triple-gcc
  sysroot=$(realise_stage "$1" sysroot)
  base_libc=$(realise_stage "$2" libc)
  base_sysroot=$(realise_stage "$2" sysroot)
  assert_headers_match "$compiler" "$sysroot" "$1" "$base_libc" "$base_sysroot"
}

test_headers_2_17() { check_headers 2.17 2.31; }
test_headers_2_28() { check_headers 2.28 2.31; }
test_headers_2_34() { check_headers 2.34 2.36; }
test_headers_2_38() { check_headers 2.38 2.41; }

run_cases "$@"
