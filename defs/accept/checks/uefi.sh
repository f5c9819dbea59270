# shellcheck shell=bash
# Checks a UEFI toolchain, and any .efi applications in an output that has a UEFI profile.json.
# shellcheck source=lib.sh
. /src/checks/lib.sh

case $PROFILE_ARCH in
  x86_64) machine=0x8664 boot_file=BOOTX64.EFI ;;
  aarch64) machine=0xaa64 boot_file=BOOTAA64.EFI ;;
esac

cc() { run_tool tcc "$@"; }

# Usage: read_integer FILE OFFSET SIZE
read_integer() { echo $(($(od -An -v -j "$2" -N "$3" -t "u$3" "$1" 2> /dev/null))); }

# The firmware reports no cause when it rejects a file, so check the PE headers first.
assert_valid_application() {
  local pe_offset
  pe_offset=$(read_integer "$1" 60 4)
  (($(read_integer "$1" 0 2) == 0x5a4d && $(read_integer "$1" "$pe_offset" 4) == 0x4550)) || fail "$1 is not a PE file"
  (($(read_integer "$1" $((pe_offset + 4)) 2) == machine)) || fail "$1 is not for $PROFILE_ARCH"
  (($(read_integer "$1" $((pe_offset + 92)) 2) == 10)) || fail "$1 is not a UEFI application: link it with -Wl,-subsystem=efiapp"
  local is_stripped table_size
  is_stripped=$(($(read_integer "$1" $((pe_offset + 22)) 2) & 1))
  table_size=$(read_integer "$1" $((pe_offset + 180)) 4)
  ((!is_stripped && table_size)) || fail "$1 has no base relocations, so the firmware cannot load it"
}

# Usage: boot_application FILE [LAST_LINE]
# Prints the console output from the firmware's boot status line until LAST_LINE matches or the machine powers off.
boot_application() {
  install -D -m 644 "$1" "disk/EFI/BOOT/$boot_file"
  local line console qemu_pid
  exec {console}< <(exec timeout 120 "qemu-system-$PROFILE_EMULATOR" -M "$PROFILE_BOARD" -cpu "${PROFILE_EMULATOR_CPU:-max}" \
    -bios /src/firmware/firmware.fd -nodefaults -no-reboot -display none -serial stdio -boot menu=on,splash-time=0 \
    -drive file=fat:disk,format=raw,if=none,id=disk,readonly=on -device virtio-blk-pci,drive=disk,bootindex=0 2>&1)
  qemu_pid=$!
  # shellcheck disable=SC2053 # LAST_LINE is a glob pattern
  while IFS= read -r -u "$console" line; do
    line=${line%$'\r'}
    echo "$line"
    [[ $line != ${2:-$'\n'} && $line != *"BdsDxe: failed"* && $line != *"Exception"* ]] || break
  done | sed -E 's/\x1b\[[0-9;=]*[A-Za-z]//g; s/ "UEFI .*\)//' | grep -a . | sed -n '/^BdsDxe: [sf]\|^qemu/,$p' || true
  kill "$qemu_pid" 2> /dev/null || true
}

# Usage: assert_boot_output FILE TEXT
assert_boot_output() {
  assert_valid_application "$1"
  local output
  output=$(boot_application "$1")
  [[ $output == "BdsDxe: starting Boot"????$'\n'"$2" ]] || fail "$1 printed '$output', expected '$2'"
}

check_example() {
  cc -nostdlib -shared -Wl,-subsystem=efiapp -Wl,-e=efi_main /src/hello.c -o flags.efi
  assert_boot_output flags.efi "Hello from UEFI"
  "$toolchain/bin/$PROFILE_NAME-tcc" /src/hello.c
  cmp flags.efi hello.efi
}

check_runtime() {
  cc -c "$programs/twice.c"
  cc -ar rcs libtwice.a twice.o
  cc -Wall -Werror -nostdlib -Wl,--entry=start "$programs/uefi.c" -L. -ltwice -o runtime.efi
  assert_boot_output runtime.efi ok
}

check_empty_relocation_table() {
  cc -xc - -o empty.efi <<< 'long long efi_main(void) { return 0; }'
  assert_valid_application empty.efi
}

# Verifies that assert_valid_application and the firmware reject the same file.
check_missing_relocations() {
  cc -Wl,--disable-reloc-section /src/hello.c -o fixed.efi
  [[ $(assert_valid_application fixed.efi 2>&1) == "fixed.efi has no base relocations"* ]] || fail "fixed.efi was not rejected"
  local output
  output=$(boot_application fixed.efi)
  [[ $output == "BdsDxe: failed to load"* ]] || fail "the firmware did not reject fixed.efi: $output"
}

check_firmware_starts() {
  assert_valid_application "$1"
  local output
  output=$(boot_application "$1" "*BdsDxe: starting*")
  [[ $output == "BdsDxe: starting"* ]] || fail "the firmware did not start $1: $output"
}

mapfile -d '' applications < <(find "$toolchain" -type f -iname '*.efi' -print0 | sort -z)
if [[ -d $toolchain/bin ]] || ((${#applications[@]} == 0)); then
  run_check "the example boots and prints, with and without flags" check_example
  run_check "relocations, the runtime and calls into the firmware" check_runtime
  run_check "a table of relocations even where none is needed" check_empty_relocation_table
  run_check "a file without relocations is rejected" check_missing_relocations
fi
for file in "${applications[@]}"; do
  name=${file#"$toolchain"/}
  run_check "the firmware starts ${name//[[:cntrl:]]/?}" check_firmware_starts "$file"
done
