# shellcheck shell=bash
# Checks of the defaults that docs/defaults.md lists for a GCC toolchain.

# Usage: is_libc_at_least VERSION
is_libc_at_least() { printf '%s\n' "$1" "$PROFILE_LIBC_VERSION" | sort -CV; }

# Usage: is_overridden PATTERN
# Whether the profile turns a default off, in its flags or in `configure.gcc`.
is_overridden() { [[ $(cc -v 2>&1) == *@($1)* ]]; }

# Usage: assert_note FILE TEXT
assert_note() { [[ $(readelf -nW "$1") == *"$2"* ]] || fail "$1 has no note with '$2'"; }

check_configure_arguments() {
  [[ $(cc -v 2>&1 | grep '^Configured with:') == *"--target=$PROFILE_TRIPLE "* ]] || fail "gcc -v does not show --target"
}

check_embedded_defaults() {
  mkdir -p worker/bin
  cp "$toolchain/bin/$PROFILE_TRIPLE-gcc" worker/bin/gcc
  diff <(cc -v 2>&1 | grep '^Configured with:') <(worker/bin/gcc -v 2>&1 | grep '^Configured with:')
}

check_zstd_sections() {
  cc -g3 -fno-lto -Wa,--compress-debug-sections=zstd -c "$programs"/{main,twice}.c
  [[ $(readelf -t main.o) == *ZSTD* ]] || fail "main.o has no section that is compressed with zstd"
  build_and_run cc main.o twice.o
  [[ $(readelf --debug-dump=info program) == *main.c* ]] || fail "the program has no debug information for main.c"
}

check_symlink_tree() {
  cp -Rs "$toolchain" tree
  build_and_run "$PWD/tree/bin/$PROFILE_TRIPLE-gcc" -no-canonical-prefixes "$programs/arithmetic.c" -lm
}

check_cortex_a53_errata() {
  local erratum
  for erratum in 835769 843419; do
    [[ $(cc -### "$programs/main.c" 2>&1) == *--fix-cortex-a53-$erratum* ]] || fail "ld does not get --fix-cortex-a53-$erratum"
  done
  # Erratum 835769 affects a 64-bit multiply-accumulate directly after a memory access that it does not depend on.
  cc -O1 -fno-lto -S -xc - -o product.s <<< 'long add_product(volatile long *p, long a, long b, long c) { *p = 0; return c + a * b; }'
  grep -B1 -w madd product.s | grep -qw nop || fail "no nop separates a store from madd"
}

check_default_pie() {
  build_and_run cc "$programs"/{main,twice}.c
  [[ $(readelf -dW program) == *FLAGS_1*PIE* ]] || fail "a program is not position-independent by default"
}

check_static_pie() {
  build_and_run cc -fPIE -static-pie -pthread "$programs"/{threads,counter}.c
  [[ $(readelf -hlW program) == *Type:*DYN* && $(readelf -lW program) != *INTERP* ]] || fail "the program is not a static PIE"
}

check_build_ids() {
  cc "$programs"/{main,twice}.c -o program
  cc -fPIC -shared "$programs/twice.c" -o libtwice.so
  assert_note program "Build ID"
  assert_note libtwice.so "Build ID"
  if ! is_device_sysroot; then assert_note "$(find "$sysroot" -type f -name 'libc[-.]*' -size +300k ! -name '*.a' -print -quit)" "Build ID"; fi
}

check_runpath() {
  cc -fPIC -shared -Wl,-rpath,/opt/lib "$programs/twice.c" -o libtwice.so
  [[ $(readelf -dW libtwice.so) == *"(RUNPATH)"* ]] || fail "-rpath did not write DT_RUNPATH"
}

check_multiarch() {
  local multiarch
  multiarch=$(cc -print-multiarch)
  mkdir -p "root/usr/"{include,lib}"/$multiarch"
  echo 'int quadruple(int);' > "root/usr/include/$multiarch/outer.h"
  local flags=(-fPIC -shared -nostdlib --sysroot="$PWD/root")
  cc "${flags[@]}" -Wl,-soname,libinner.so.1 "$programs/twice.c" -o "root/usr/lib/$multiarch/libinner.so.1"
  cc "${flags[@]}" -fno-stack-protector -xc - -xnone -l:libinner.so.1 -o "root/usr/lib/$multiarch/libouter.so" <<< \
    'int twice(int); int quadruple(int x) { return twice(twice(x)); }'
  # ld must find libinner.so.1, which only libouter.so names.
  cc "${flags[@]}" -fno-stack-protector -include outer.h -Wl,--no-allow-shlib-undefined,--fatal-warnings -xc - -louter -o top.so <<< \
    'int get_four(void) { return quadruple(1); }'
}

check_libc_stack_protector() {
  local reference_count
  reference_count=$(readelf -sW "$(cc -print-file-name=libc.a)" | grep -c 'UND __stack_chk_fail' || true)
  ((reference_count > 100)) || fail "only $reference_count objects of libc.a use the stack protector"
}

check_branch_protection() {
  build_and_run cc -mbranch-protection=standard "${dynamic_flags[@]}" "$programs/arithmetic.c" -lm
  assert_note program BTI
  if has_cxx; then
    build_and_run cxx -mbranch-protection=standard -static "$programs"/{catcher,thrower}.cc
    assert_note program BTI
  fi
}

check_charset_converters() { build_and_run cc "${dynamic_flags[@]}" "$programs/convert.c"; }

run_check "the configuration in gcc -v" check_configure_arguments
# A driver that cannot find its specs file fails.
if ! is_overridden specs=; then run_check "the profile's defaults, in a copy of the driver alone" check_embedded_defaults; fi
run_check "debug sections that are compressed with zstd" check_zstd_sections
run_check "a link from a tree of symlinks" check_symlink_tree
if [[ $PROFILE_ARCH == aarch64* ]] && ! is_overridden '-mno-fix-cortex|--disable-fix-cortex'; then
  run_check "the workarounds for Cortex-A53 errata" check_cortex_a53_errata
fi
if [[ $PROFILE_OS == linux ]]; then
  if ! is_overridden ' -no-pie| -static|--disable-default-pie'; then run_check "position-independent programs" check_default_pie; fi
  if ! is_overridden '--build-id=none|--disable-linker-build-id'; then run_check "build IDs" check_build_ids; fi
  if ! is_overridden --disable-new-dtags; then run_check "DT_RUNPATH" check_runpath; fi
  run_check "a sysroot in the multiarch layout" check_multiarch
fi
# A device's libc has its own build options.
if [[ $PROFILE_OS == linux ]] && ! is_device_sysroot; then
  run_check "a libc with the stack protector" check_libc_stack_protector
  run_check "charset converters" check_charset_converters
  # glibc 2.31, which all versions before 2.34 are built from, supports neither feature by default.
  if [[ $PROFILE_ARCH == @(aarch64|i686|x86_64) ]] && { [[ $PROFILE_LIBC == musl ]] || is_libc_at_least 2.34; }; then
    run_check "a static PIE" check_static_pie
  fi
  if [[ $PROFILE_ARCH == aarch64* && $PROFILE_LIBC == glibc ]] && is_libc_at_least 2.34; then
    run_check "branch target identification" check_branch_protection
  fi
fi
