#!/usr/bin/env bash
# Compares `diff` with diffoscope, on two copies of the toolchain that differ in cc1 and libc.a.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"
toolchain_path=$("$tcstore" realise -q --no-link "$toolchain")
remove_paths a b
cp -a "$toolchain_path" a
cp -a "$toolchain_path" b

# Change a string in the compiler, and add a section to one member of libc.a.
cc1=$(echo b/libexec/gcc/*/*/cc1)
libc=$(echo b/$triple/sysroot/usr/lib*/libc.a)
chmod u+w "$cc1" "$libc" "${cc1%/*}" "${libc%/*}"
sed -i 's/Please submit a full bug report/Built on 2001-02-03 at 04:05:06/' "$cc1"
date > stamp
"a/bin/$triple-ar" x "$libc" printf.o
"a/bin/$triple-objcopy" --add-section .stamp=stamp printf.o
"a/bin/$triple-ar" r "$libc" printf.o

# Both exit with 1 when they find a difference.
measure_command 5 : sh -c '"$@"; test $? = 1' - "$tcstore" diff a b
timeout_seconds=60
exit_code=0
/usr/bin/time -q -f '%e %M' -o usage timeout $timeout_seconds diffoscope --exclude-directory-metadata=recursive --text report a b 2> /dev/null || exit_code=$?
read -r peer_seconds kib < usage
case $exit_code in
  1) peer=diffoscope ;;
  124) peer="diffoscope, timed out" ;;
  *)
    echo "diffoscope failed with exit code $exit_code" >&2
    exit 1
    ;;
esac
print_row "diff of two toolchains" "$seconds" s "$mib" "$peer" "$peer_seconds" $((kib / 1024)) "10x, 2 s"
remove_paths a b
