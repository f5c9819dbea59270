#!/usr/bin/env bash
# Makes real configure scripts and the stages of the aarch64 toolchain fail, and checks the diagnoses.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

export TCSTORE_DEFS=$scratch_directory/defs

set_up_suite() {
  local abi
  install_packages binutils-arm-linux-gnueabihf
  mkdir defs
  cp "$repository/tests/toolchain/failing.star" defs

  # No stage has an Arm linker, so the stage mixed_floats prints the error that Debian's linker reports here.
  for abi in 0 1; do
    arm-linux-gnueabihf-as -o $abi.o <<< ".eabi_attribute Tag_ABI_FP_number_model, 3; .eabi_attribute Tag_ABI_VFP_args, $abi"
  done
  assert_exit_code 1 arm-linux-gnueabihf-ld -r 0.o 1.o
  cp "$stderr_file" defs/arm.log
  realise_paths $cross/gcc > /dev/null
}

# Usage: assert_diagnosis STAGE TEXT...
assert_diagnosis() {
  local text
  assert_exit_code 1 realise_paths --build-dir memory "failing/$1"
  for text in "${@:2}"; do
    assert_contains "$text" "$stderr_file"
  done
}

test_no_libc() {
  assert_diagnosis no_libc "C compiler cannot create executables" "| $ aarch64-linux-gnu-gcc " "cannot find Scrt1.o" "owner: $cross/libc"
}

test_no_libgcc() {
  assert_diagnosis no_libgcc "lacks crtbeginS.o" "there is no crtbeginS.o in" "owner: $cross/libgcc-static"
}

test_no_sysroot() {
  assert_diagnosis no_sysroot "Scrt1.o is at /target/usr/lib64/Scrt1.o"
}

test_no_kernel_headers() {
  assert_diagnosis no_kernel_headers "lacks linux/errno.h" "owner: $cross/linux-headers"
}

test_glibc_without_headers() {
  assert_diagnosis glibc_without_headers "/build/config.log has the command" "lacks linux/version.h" "owner: $cross/linux-headers"
}

test_unknown_cpu() {
  assert_diagnosis unknown_cpu "cannot compute suffix of object files" "/build/a/b/config.log has the command" "architecture \`cortex-z9\`"
}

test_unknown_default_cpu() {
  assert_diagnosis unknown_default_cpu "architecture \`cortex-z9\`"
}

test_no_guard() {
  assert_diagnosis no_guard "__stack_chk_" "owner: $cross/libc"
}

test_no_dso_handle() {
  assert_diagnosis no_dso_handle "__dso_handle, which" "owner: $cross/gcc-runtime"
}

test_mixed_floats() {
  assert_diagnosis mixed_floats "1.o has the hard-float ABI"
}

run_cases "$@"
