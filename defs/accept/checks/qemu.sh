#!/bin/sh
# Usage: qemu.sh OS EMULATOR CPU BOARD SYSROOT QEMU_LAYER SEED PROGRAM [ARGUMENT...]
# Runs a target program under the pinned QEMU. Both the acceptance checks and `tcstore run --emulate` use this script.
# The first four arguments are the profile's `os`, `emulator`, `emulator_cpu` and `board`. SEED is only for bare metal.

# The prefix keeps these from overwriting environment variables that the program inherits.
tcstore_os=$1
tcstore_emulator=$2
tcstore_cpu=$3
tcstore_board=$4
tcstore_sysroot=$5
tcstore_qemu=$6
tcstore_seed=$7
shift 7

if [ "$tcstore_os" = linux ]; then
  # QEMU looks these directories up in the sysroot first. Without them, the target's loader would follow the host's
  # ld.so.cache to a different libc.
  tcstore_multiarch=
  for tcstore_directory in "$tcstore_sysroot"/usr/lib/*-linux-*; do
    if [ -e "$tcstore_directory/libc.so" ]; then tcstore_multiarch=$tcstore_multiarch/usr/lib/${tcstore_directory##*/}:; fi
  done
  export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$tcstore_multiarch/lib64:/usr/lib64:/lib:/usr/lib"
  exec "$tcstore_qemu/bin/qemu-$tcstore_emulator-static" ${tcstore_cpu:+-cpu "$tcstore_cpu"} -L "$tcstore_sysroot" -- "$@"
fi

tcstore_semihosting=enable=on,target=native
for tcstore_argument; do
  tcstore_semihosting=$tcstore_semihosting,arg=
  # QEMU's option syntax escapes a comma by doubling it.
  while [ "${tcstore_argument#*,}" != "$tcstore_argument" ]; do
    tcstore_semihosting=$tcstore_semihosting${tcstore_argument%%,*},,
    tcstore_argument=${tcstore_argument#*,}
  done
  tcstore_semihosting=$tcstore_semihosting$tcstore_argument
done

# qemu-system is dynamically linked, so run it with the seed's loader and libraries instead of the host's.
tcstore_libraries=lib/x86_64-linux-gnu
export QEMU_MODULE_DIR="$tcstore_qemu/$tcstore_libraries/qemu"
exec "$tcstore_seed/$tcstore_libraries/ld-linux-x86-64.so.2" --inhibit-cache \
  --library-path "$tcstore_qemu/$tcstore_libraries:$tcstore_seed/$tcstore_libraries" \
  "$tcstore_qemu/bin/qemu-system-$tcstore_emulator" -L "$tcstore_qemu/share/qemu" ${tcstore_cpu:+-cpu "$tcstore_cpu"} \
  -M "$tcstore_board" -no-user-config -display none -monitor none -serial none \
  -semihosting-config "$tcstore_semihosting" -kernel "$1"
