# Runs GCC's configure with a sys/sdt.h among the target's or the host's headers.

load("@tcstore//lib.star", "cross")
load("//toolchain/common.star", "DEFAULT_HOST", "replace_fields")
load("//toolchain/gcc/recipe.star", "configure_gcc")

def _run_configure(host_headers: list[Stage], target_headers: list[Stage]) -> Stage:
    arm = cross("aarch64")
    host = replace_fields(DEFAULT_HOST, libraries = DEFAULT_HOST.libraries + host_headers)
    headers = [arm.linux_headers, arm.libc_headers] + target_headers
    return configure_gcc(arm.profile, arm.gcc_source, arm.binutils, headers, host = host).results

_sdt = files("sdt", {"include/sys/sdt.h": "", "usr/include/sys/sdt.h": ""})

sdt_in_host = _run_configure([_sdt], [])
sdt_in_target = _run_configure([], [_sdt])
