# shellcheck shell=bash
# shellcheck source=lib.sh
. /src/checks/lib.sh
# shellcheck source=running.sh
. /src/checks/running.sh
# shellcheck source=inspecting.sh
. /src/checks/inspecting.sh

cc() { run_tool tcc "$@"; }
run_archiver() { cc -ar "$@"; }
dynamic_flags=()

check_tcc_separate_steps() {
  cc -E "$programs/main.c" -o main.i
  grep -q 'puts' main.i || fail "the output of -E does not declare puts"
  cc -c "$programs"/{main,twice}.c
  build_and_run "$toolchain/bin/$PROFILE_NAME-tcc" main.o twice.o
}

check_libc_calls() { build_and_run cc -pthread "$programs/tiny.c"; }

check_tcc_non_executable_stack() {
  cc "$programs"/{main,twice}.c -o program
  [[ $(readelf -lW program) == *GNU_STACK*" RW "* ]] || fail "a program requests an executable stack"
}

# -vv lists each file that TCC opens.
check_input_paths() {
  local files
  mapfile -t files < <(cc -vv "$programs"/{main,twice}.c -lm -o program | sed -n 's|^-> *\(/\)|\1|p' | grep -v "^$programs/")
  [[ ${files[*]} == *crt1.o*stdio.h*libc.*libtcc1.a* ]] || fail "the compiler listed only: ${files[*]}"
  assert_inside_toolchain file "${files[@]}"
}

run_check "each step alone: -E, -c and the link, under the profile's name" check_tcc_separate_steps
run_check "a static library" check_static_library
run_check "a shared library" check_shared_library
run_check "64-bit division and floating point" check_arithmetic
run_check "calls into libc and back, and threads" check_libc_calls
run_check "a stack that is not executable" check_tcc_non_executable_stack
run_check "the origin of each header, startup object and library" check_input_paths
