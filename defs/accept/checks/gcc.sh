# shellcheck shell=bash
# shellcheck source=lib.sh
. /src/checks/lib.sh

cc() { run_tool gcc "$@"; }
cxx() { run_tool g++ "$@"; }
run_archiver() { run_tool gcc-ar "$@"; }

# shellcheck source=suite.sh
. /src/checks/suite.sh
# shellcheck source=defaults.sh
. /src/checks/defaults.sh

check_profile_defaults() {
  local command value
  command=$("$toolchain/bin/$PROFILE_NAME-gcc" -### -c "$programs/twice.c" 2>&1 | grep '^COLLECT_GCC_OPTIONS=')
  for value in $PROFILE_CPU $PROFILE_ISA $PROFILE_TUNE $PROFILE_ABI $PROFILE_FPU $PROFILE_FLOAT_ABI; do
    [[ $command == *"$value"* ]] || fail "the profile's $value is not among the options: $command"
  done
  if [[ $PROFILE_STATIC == True ]]; then
    cc "$programs"/{main,twice}.c -o program
    [[ $(readelf -lW program) != *INTERP* ]] || fail "programs are not static by default"
  fi
}
run_check "the profile's defaults, under its own name" check_profile_defaults

check_openmp() { build_and_run cc -O2 -fopenmp "$programs/openmp.c"; }
if [[ $PROFILE_OS == linux ]]; then run_check "OpenMP" check_openmp; fi

# Usage: compare_object DRIVER SOURCE
compare_object() {
  local root
  for root in "$toolchain" /src/ordinary; do
    "$root/bin/$PROFILE_TRIPLE-$1" -O2 -fstack-protector-all "-ffile-prefix-map=$root=" -c "$programs/$2" -o "${root##*/}.o"
  done
  cmp toolchain.o ordinary.o
}

check_identical_objects() {
  compare_object gcc arithmetic.c
  if has_cxx; then compare_object g++ containers.cc; fi
}
if [[ $PROFILE_HOST ]]; then run_check "the same objects as the compiler for the build machine" check_identical_objects; fi
