# shellcheck shell=bash
# On 32-bit x86, position-independent code with a stack protector calls the hidden symbol
# __stack_chk_fail_local. glibc defines it in libc_nonshared.a; musl expects the toolchain to.
"$TARGET-gcc" -O2 -fPIC -c -xc - -o /build/stack_chk_fail_local.o <<'C'
void __stack_chk_fail(void);
__attribute__((visibility("hidden"))) void __stack_chk_fail_local(void) { __stack_chk_fail(); }
C
"$TARGET-ar" rs lib/gcc/"$TARGET"/*/libgcc.a /build/stack_chk_fail_local.o
