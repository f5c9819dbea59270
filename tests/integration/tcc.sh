#!/usr/bin/env bash
# Tests the TCC toolchains, for Linux and for UEFI.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

toolchains=(pkgs/cross/{aarch64,x86_64-uefi,aarch64-uefi}/tcc)

set_up_suite() {
  install_packages busybox-static jq
  realise_paths "${toolchains[@]}" > /dev/null
}

test_acceptance() {
  local attr
  for attr in "${toolchains[@]}" pkgs/cross/x86_64-uefi/example; do
    "$tcstore" test "$attr"
  done
}

test_missing_relocations() {
  mkdir defs
  cat > defs/app.star << 'RECIPE'
load("@tcstore//lib.star", "cross")
tcc = cross("x86_64-uefi").tcc
fixed = derivation(
    name = "fixed",
    srcs = {"hello.c": local("@tcstore//toolchain/uefi/hello.c")},
    tools = [tcc],
    script = """
        x86_64-uefi-tcc -Wl,--disable-reloc-section /src/hello.c -o $out/fixed.efi
        install -D -t $out/share/tcstore /tools/share/tcstore/profile.json
    """,
)
RECIPE
  assert_exit_code 1 "$tcstore" test app/fixed
  assert_contains "fixed.efi has no base relocations" "$stdout_file" "$stderr_file"
}

# Equal store paths imply equal tree digests.
test_fixed_point() {
  realise_paths toolchain/tcc/self/{first,second,third,fixed_point} > paths
  assert_equal "$(uniq -c paths | awk '{ print $1 }' | xargs)" "1 3"
}

# A build that embeds its compiler's checksum has no fixed point.
test_broken_fixed_point() {
  mkdir -p defs/toolchain/tcc
  # shellcheck disable=SC2016 # the sandbox expands it
  cat "$repository/defs/toolchain/tcc/build.sh" - <<< 'cksum < "$(command -v "${CC%% *}")" >> "$tcc"' > defs/toolchain/tcc/build.sh
  assert_exit_code 1 realise_paths toolchain/tcc/self/fixed_point
  assert_contains "TCC does not reproduce itself" "$stdout_file" "$stderr_file"
}

# Runs TCC without /proc or libc, through a symlink on PATH, from a directory whose name contains a space.
test_minimal_root() {
  mkdir -p root/bin
  cp /bin/busybox "$repository"/defs/accept/programs/tiny.c "$repository"/defs/toolchain/uefi/hello.c root
  cp -a "$(realise_paths pkgs/cross/aarch64/tcc)" "root/a toolchain"
  cp -a "$(realise_paths pkgs/cross/aarch64-uefi/tcc)" root/uefi
  ln -s "/a toolchain/bin/aarch64-tcc" root/bin/cc
  unshare -Ur --root=root /busybox sh -ec 'PATH=/bin; cc tiny.c -o tiny; uefi/bin/aarch64-uefi-tcc hello.c'
  assert_prints ok "$(realise_paths pkgs/cross/aarch64/emulator)/bin/qemu-aarch64-static" -L root/a*/aarch64-linux-gnu/sysroot root/tiny
  cmp root/hello.efi "$(realise_paths pkgs/cross/aarch64-uefi/example)/hello.efi"
}

# For aarch64, check only the compiler: GCC builds the sysroot.
test_reproducibility() {
  "$tcstore" check pkgs/cross/aarch64/tcc-compiler pkgs/cross/{x86_64,aarch64}-uefi/{tcc,example} toolchain/tcc/self/third
}

test_substitution() {
  local public_key
  realise_paths "${toolchains[@]}" | sed 's|.*/||' > expected_outputs
  public_key=$("$tcstore" -q key generate ci)
  "$tcstore" push "${toolchains[@]}" --key ci.key --to cache
  realise_paths "${toolchains[@]}" --store client --json --from "$PWD/cache" --trust "$public_key" | assert_json '.built == []'
  realise_paths "${toolchains[@]}" --store client --offline | sed 's|.*/||' | diff expected_outputs -
}

run_cases "$@"
