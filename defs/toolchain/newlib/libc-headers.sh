# shellcheck shell=bash
# newlib has no headers-only install target, so copy the headers that a full install would.
# shellcheck disable=SC2034 # read by configure.host
host=$("$CONFIG_SHELL" /src/newlib/config.sub "$TARGET") newlib_may_supply_syscalls=no
# shellcheck disable=SC2034
host_cpu=${host%%-*}
set +u
# shellcheck source=/dev/null
. /src/newlib/newlib/configure.host
set -u

cd /src/newlib/newlib/libc || exit
include_directory=$out/usr/include
install -D -m 644 -t "$include_directory" include/*.h
shopt -s nullglob
for source_directory in include "machine/${shared_machine_dir:-none}" "machine/$machine_dir" "sys/${sys_dir:-none}"; do
  for header in "$source_directory"/{machine,ssp,sys}/*.h; do install -D -m 644 "$header" "$include_directory/${header#"$source_directory"/}"; done
done
for header in $noinclude; do rm -f "$include_directory/$header"; done
