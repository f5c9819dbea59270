#!/usr/bin/env bash
# Compares `tcstore ldd` with real loaders: that of a profile under QEMU, and Debian's for musl, for Arm's two float
# ABIs and for big-endian MIPS.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/toolchain/ldd/scenarios.sh
source "$repository/tests/toolchain/ldd/scenarios.sh"

main_source=$repository/tests/toolchain/ldd/main.c

set_up_suite() { install_packages busybox-static jq musl-tools qemu-user libc6-{armhf,armel,mips}-cross; }

# link_object OUTPUT ARGUMENT...: compiles $source_code to root/OUTPUT. `+a` or `needs=liba.so` adds a dependency on liba.so.
link_object() {
  local output=root$1 flags=() word stub
  for word in "${@:2}"; do
    [[ $word != +* ]] || word=needs=lib${word#+}.so
    case $word in
      rpath=*) flags+=("-Wl,--disable-new-dtags,-rpath,${word#*=}") ;;
      runpath=*) flags+=("-Wl,--enable-new-dtags,-rpath,${word#*=}") ;;
      needs=*)
        stub=$loader_directory/stub-${word//\//-}
        [[ -e $stub ]] || "$cc" -shared -nostdlib "$loader_directory/empty.o" "-Wl,-soname,${word#*=}" -o "$stub"
        flags+=("$stub")
        ;;
      *) flags+=("$word") ;;
    esac
  done
  mkdir -p "${output%/*}"
  if [[ ${source_code:-} ]]; then "$cc" -fPIC -xc -c - -o code.o <<< "$source_code"; else cp "$loader_directory/empty.o" code.o; fi
  "$cc" code.o -Wl,--no-as-needed "${flags[@]}" -o "$output"
}
build_library() { link_object "$1" -shared -nostdlib "-Wl,-soname,${1##*/}" "${@:2}"; }
# Bind immediately, because ldd reports a missing function that lazy binding would report only on its first call.
build_program() { link_object /app/main "$loader_directory/main.o" -Wl,-z,now "$@"; }

print_bytes() { printf %b "$(printf '\\x%02x' "$@")"; }
patch_byte() { print_bytes "$3" | dd of="root$1" bs=1 seek="$2" conv=notrunc status=none; }
print_words() {
  local word shift
  for word; do
    for shift in 0 8 16 24; do print_bytes $((word >> (is_big_endian ? 24 - shift : shift) & 255)); done
  done
}

# replace_dynamic_tag FILE TAG NUMBER
replace_dynamic_tag() {
  local start row
  read -r start row < <(readelf -d "root$1" | awk -v tag="($2)" '/at offset/ { start = $5 } $2 == tag { print start, NR - 4 }')
  patch_byte "$1" $((start + row * bits / 4 + is_big_endian * (bits / 8 - 1))) "$3"
}

# write_loader_cache [FLAGS PATH]...: writes ld.so.cache, which the host's ldconfig cannot do for another architecture.
# The file names must be in descending order.
write_loader_cache() {
  local offset=$((48 + $# * 12)) paths=() directory
  {
    printf glibc-ld.so.cache1.1
    print_words $(($# / 2)) 0
    print_bytes $((2 + is_big_endian)) 0 0 0
    print_words 0 0 0 0
    while (($#)); do
      directory=${2%/*}/
      print_words "$1" $((offset + ${#directory})) $offset 0 0 0
      offset=$((offset + ${#2} + 1))
      paths+=("$2")
      shift 2
    done
    printf '%s\0' "${paths[@]}"
  } > root/etc/ld.so.cache
}

# Prints the libraries that ldd resolves for the file $1 in `root`.
predict_libraries() {
  local exit_code=0
  "$tcstore" ldd --json --sysroot root --library-path "${library_path:-}" "root$1" > report || exit_code=$?
  case $exit_code in
    0) jq -r '.libraries[].found | select(.rule | startswith("load") | not).path' report | xargs ;;
    1) echo failure ;;
    *) echo "exit code $exit_code" ;;
  esac
}

# assert_agreement ACTUAL PREDICTED EXPECTED
assert_agreement() {
  local abbreviated
  abbreviated=$(sed -E 's/ ?[^ ]*\/libc\.so\.6//; s/\.so//g' <<< "$1")
  [[ $1 == "$2" && $abbreviated == "$3" ]] && return
  printf '%s\n' "${PWD#"$scratch_directory"/}" "loader:   $1" "ldd:      $2" "expected: $3" | cat - errors report >&2
  exit 1
}

assert_loaded() {
  local actual expected=$1
  [[ $libc == glibc ]] || expected=${2-$1}
  # The emulator is static, so only the target's loader reads the variable.
  actual=$(unshare -Urmpf --root=root --mount-proc /busybox env "LD_LIBRARY_PATH=${library_path:-}" "${emulator[@]}" /app/main 2> errors | xargs) || actual=failure
  assert_agreement "$actual" "$(predict_libraries /app/main)" "$expected"
}

# Runs every scenario in its own copy of ./root, which contains the loader under test.
run_scenarios() {
  local loader_directory=$PWD
  local scenario
  "$cc" -c "$main_source" -o main.o
  "$cc" -xc -c /dev/null -o empty.o
  mkdir -p root/{etc,proc}
  cp /bin/busybox root
  chmod -R u+w root
  for scenario in $(compgen -A function check_); do
    mkdir "$scenario"
    cd "$scenario"
    cp -al ../root .
    $scenario
    cd "$loader_directory"
  done
}

test_profile_loader() {
  local toolchain sysroot arch
  toolchain=$(realise_paths "pkgs/cross/$profile/gcc")
  jq -r '"\(.triple) \(.libc) \(.arch) \(.bits) \(if .endian == "big" then 1 else 0 end)"' \
    "$toolchain/share/tcstore/profile.json" > fields
  read -r triple libc arch bits is_big_endian < fields
  cc=$toolchain/bin/$triple-gcc
  sysroot=$toolchain/$triple/sysroot
  system_directory=/$(dirname "$(find "$sysroot" -name crt1.o -printf %P)")
  case $arch in
    aarch64) cache_flags=0xa03 ;;
    powerpc64le) cache_flags=0x503 ;;
    riscv64) cache_flags=0x1003 ;;
    x86_64) cache_flags=0x303 ;;
    *) cache_flags=3 ;;
  esac
  mkdir root
  find "$sysroot" \( -name 'ld*.so*' -o -name 'libc.so*' \) -printf '%P\n' | tar -cC "$sysroot" -T - | tar -xC root
  cp "$(realise_paths "pkgs/cross/$profile/emulator")"/bin/qemu-*-static root/qemu
  emulator=(/qemu)
  run_scenarios

  "$cc" "$main_source" -o outside
  "$tcstore" ldd outside --toolchain "pkgs/cross/$profile/gcc" > report
  assert_matches '^libc\.so.* => .SYSROOT/' report
}

test_debian_musl() {
  cc=musl-gcc
  libc=musl
  bits=64
  is_big_endian=0
  cache_flags=0x303
  system_directory=/usr/lib
  emulator=()
  mkdir -p root/lib
  cp -L /lib/ld-musl-x86_64.so.1 root/lib
  run_scenarios
}

# create_debian_root TRIPLE: copies the loader, libc and libm. Listing the dependencies of libm needs no compiler.
create_debian_root() {
  mkdir -p root/{etc,lib,opt}
  cp -L "/usr/$1"/lib/{ld*.so.?,libm.so.6,libc.so.6} root/lib
}

# assert_libc_directory QEMU_ARCHITECTURE EXPECTED_DIRECTORY
assert_libc_directory() {
  local actual
  actual=$("qemu-$1" -L root -E "LD_LIBRARY_PATH=${library_path:-}" root/lib/ld*.so.? --list /lib/libm.so.6 2> errors |
    awk '$1 == "libc.so.6" { print $3 }')
  assert_agreement "$actual" "$(predict_libraries /lib/libm.so.6)" ""
  assert_equal "$actual" "$2/libc.so.6"
}

# assert_other_abi_skipped LOADER_ABI OTHER_ABI
assert_other_abi_skipped() {
  create_debian_root "arm-linux-$1"
  cp "/usr/arm-linux-$2/lib/libc.so.6" root/opt
  library_path=/opt assert_libc_directory arm /lib
  assert_contains 'float ABI' report
}

test_arm_hard_float() { assert_other_abi_skipped gnueabihf gnueabi; }

test_arm_soft_float() { assert_other_abi_skipped gnueabi gnueabihf; }

test_mips_cache_byte_order() {
  create_debian_root mips-linux-gnu
  cp root/lib/libc.so.6 root/opt
  is_big_endian=1 write_loader_cache 3 /opt/libc.so.6
  assert_libc_directory mips /opt
  is_big_endian=0 write_loader_cache 3 /opt/libc.so.6
  assert_libc_directory mips /lib
}

run_cases "$@"
