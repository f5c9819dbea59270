#!/usr/bin/env bash
# Tests that need the real toolchain, which takes too long to build for `cargo test`.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

fixtures=$repository/tests/toolchain
# Gives modified recipes new keys in a store that is kept from an earlier run.
salt=$(date +%s%N)

set_up_suite() {
  install_packages busybox-static jq qemu-user
  toolchain=$(realise_paths $cross/gcc)
}

# Realises the attributes, and prints the stages that were built, separated by commas.
list_built_stages() { realise_paths --json "$@" | jq -r '.built | join(",")'; }

test_size() {
  local size_mib
  size_mib=$(du -sm "$toolchain" | cut -f1)
  ((size_mib <= 180)) || fail_case "expected at most 180 MiB, got $size_mib MiB"
}

test_second_run() { assert_prints "" list_built_stages $cross/gcc; }

test_minimal_root() {
  mkdir -p root/{proc,tmp}
  cp -a "$toolchain" root/toolchain
  cp /bin/busybox "$fixtures"/hello.{c,cc} root
  unshare -Urmpf --root=root --mount-proc /busybox sh -ec "
    cd /tmp
    prefix=/toolchain/bin/$triple
    \$prefix-gcc -O2 -flto -c /hello.c
    \$prefix-gcc-ar rcs hello.a hello.o
    \$prefix-gcc -O2 -flto -static hello.a -latomic -lm -o c
    \$prefix-g++ -O2 -flto -static /hello.cc -o cxx"
  assert_prints ok qemu-aarch64 root/tmp/c
  assert_prints ok qemu-aarch64 root/tmp/cxx
}

test_debug_paths() {
  local copy
  for copy in "$PWD/one" "$PWD/another one"; do
    cp -a "$toolchain" "$copy"
    "$copy/bin/$triple-g++" -g -static "-ffile-prefix-map=$copy=/toolchain" "$fixtures/hello.cc" -o "$copy.out"
  done
  cmp one.out "another one.out"
  "$toolchain/bin/$triple-strings" one.out > strings.txt
  local sandbox_paths
  sandbox_paths=$(grep -vF "$fixtures" strings.txt | grep -E '(^|[ =])/(src|build|tools|host|target|out|nonexistent)/' || true)
  assert_equal "$sandbox_paths" ""
}

test_charsets() {
  echo 'char text[] = "é";' | "$toolchain/bin/$triple-gcc" -xc -S -fexec-charset=ISO-8859-1 - -o latin.s
  grep -qF '"\351"' latin.s
}

test_configure_reads_target_headers() {
  mkdir -p defs
  cp "$fixtures/configure.star" defs
  grep -qx '#define TARGET_LIBC_PROVIDES_SSP 1' "$(realise_paths $cross/compiler-core.dev)/auto-host.h"
  "$tcstore" realise configure/sdt_in_target.dev configure/sdt_in_host.dev
  grep -qx '#define HAVE_SYS_SDT_H 1' result/auto-host.h
  grep -qx '/\* #undef HAVE_SYS_SDT_H \*/' result-2/auto-host.h
  # Only libgcc reads that result, so the compiler is shared.
  local expected_path
  expected_path=$(realise_paths $cross/compiler-configuration)
  assert_prints "$expected_path" realise_paths -q configure/sdt_in_target
}

# Usage: write_patched_profile PATCH_LINE...
write_patched_profile() {
  mkdir -p defs/targets
  printf '%s\n' 'based_on = "aarch64"' 'patches.libc = ["fix.patch"]' > defs/targets/board.toml
  printf '%s\n' "$@" > defs/targets/fix.patch
}

test_patch_of_pruned_and_omitted_files() {
  write_patched_profile \
    '--- a/benchtests/sinh-inputs' '+++ b/benchtests/sinh-inputs' '@@ -1,2 +1,3 @@' ' ## args: double' '+# pruned' ' ## ret: double' \
    '--- a/manual/math.texi' '+++ b/manual/math.texi' '@@ -1 +1 @@' '--- a/content' '+omitted' \
    '--- /dev/null' '+++ b/math/added.h' '@@ -0,0 +1 @@' '+added'
  local source
  source=$(realise_paths pkgs/cross/board/libc-source)
  assert_equal "$(< "$source/math/added.h")" added
  [[ ! -e $source/benchtests ]]
}

test_failed_patch() {
  write_patched_profile '--- a/version.h' '+++ b/version.h' '@@ -1 +1 @@' '-not in the file' '+replacement'
  assert_exit_code 1 "$tcstore" realise pkgs/cross/board/libc-source
  assert_contains '-not in the file' "$stderr_file"
  assert_contains 'the patch fix.patch does not apply' "$stderr_file"
}

# Realises the profile `hardened`, which differs from aarch64 only in `cflags`, as ./hardened.
realise_hardened_toolchain() {
  mkdir -p defs/targets
  printf '%s\n' 'based_on = "aarch64"' 'cflags = "-fstack-protector-all"' > defs/targets/hardened.toml
  run_quietly "$tcstore" realise pkgs/cross/hardened/gcc -o hardened
  echo 'int get_zero(void) { return 0; }' > zero.c
  hardened/bin/$triple-gcc -c zero.c -o expected.o
}

test_ccache_without_environment() {
  install_packages ccache
  realise_hardened_toolchain
  CCACHE_DIR=$PWD/cache ccache "$toolchain/bin/$triple-gcc" -c zero.c
  CCACHE_DIR=$PWD/cache ccache hardened/bin/$triple-gcc -c zero.c
  cmp zero.o expected.o
}

test_distcc() {
  install_packages distcc
  realise_hardened_toolchain
  local -x DISTCC_DIR=$PWD DISTCC_HOSTS=localhost PATH=$PWD/hardened/bin:$PATH
  assert_exit_code 1 distcc $triple-gcc -c zero.c
  assert_contains 'distcc hardened-gcc' "$stderr_file"
  distcc hardened-gcc -c zero.c
  cmp zero.o expected.o
}

test_early_cutoff() {
  mkdir -p defs/toolchain/binutils
  cat "$repository/defs/toolchain/binutils/build.sh" - <<< "# $salt" > defs/toolchain/binutils/build.sh
  assert_prints $cross/binutils list_built_stages $cross/gcc
}

test_libc_patch() {
  mkdir -p defs/targets
  cat "$repository/defs/targets/aarch64.toml" - <<< 'patches.libc = ["version.patch"]' > defs/targets/aarch64.toml
  sed "s/@SALT@/$salt/" "$fixtures/version.patch" > defs/targets/version.patch
  assert_prints $cross/libc-source,$cross/libc-headers list_built_stages $cross/compiler $cross/libgcc-static
  assert_equal "$("$tcstore" realise --dry-run $cross/gcc | grep ' build ' | xargs)" "will build glibc-notice will build $cross/libc may build $cross/gcc-runtime"
}

run_cases "$@"
