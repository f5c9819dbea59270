# shellcheck shell=bash
# Copies the profile's defaults into the buffer `embedded_defaults` of each driver. Compiler caches identify a compiler
# by its driver alone, and icecream sends its workers no file of defaults.
marker=@tcstore-defaults@
{
  echo "#digest=$(< /src/drivers/digest)"
  if [[ $DISTCC_PREFIX ]]; then echo "#distcc-prefix=$DISTCC_PREFIX"; fi
  cat /src/defaults/lib/gcc/*/*/defaults
} > embedded
if (($(stat -c %s embedded) > 32000)); then
  echo "error: the profile's cflags and ldflags exceed the limit of 32,000 bytes" >&2
  exit 1
fi
# By default ccache compares only size and mtime, and the store gives all files the same mtime.
padding_size=$((16#$(sha256sum embedded | cut -c -4)))

for driver in /src/drivers/bin/*; do
  copy=$out/bin/${driver##*/}
  install -D "$driver" "$copy"
  marker_offset=$(LC_ALL=C grep -boaF "$marker" "$driver" | cut -d: -f1)
  dd if=embedded of="$copy" bs=32k seek=$((marker_offset + ${#marker} + 1)) oflag=seek_bytes conv=notrunc status=none
  truncate -s "+$padding_size" "$copy"
done
