#!/bin/sh
# A wrapper that precedes a build tool on PATH. It rejects a build directory that was configured with a toolchain other
# than $TCSTORE_TOOLCHAIN, because the tool would keep using the old compiler or its objects. Without that variable,
# nothing is checked. recipe.star appends the tool-specific part.

# Sets `real_tool` to the first executable named $1 on PATH that is not a wrapper.
find_real_tool() {
  remaining_path=$PATH:
  while [ -n "$remaining_path" ]; do
    real_tool=${remaining_path%%:*}
    real_tool=${real_tool:-.}/$1
    remaining_path=${remaining_path#*:}
    case $real_tool in
      */share/tcstore/bin/* | */share/tcstore/wrappers/*) ;;
      *) if [ -f "$real_tool" ] && [ -x "$real_tool" ] && ! is_same_file "$real_tool" "$0"; then return; fi ;;
    esac
  done
  echo "$1: not found on PATH; install it" >&2
  exit 127
}

# shellcheck disable=SC3013 # -ef is in POSIX.1-2024, dash and BusyBox
is_same_file() { [ "$1" -ef "$2" ]; }

# Returns 0 if $1 is the path of a toolchain other than the environment's.
is_stale_toolchain() {
  [ -n "${TCSTORE_TOOLCHAIN-}" ] && [ -n "$1" ] && ! is_same_file "$1" "$TCSTORE_TOOLCHAIN"
}

quote_argument() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }

# Usage: reject_directory BUILD_DIRECTORY OLD_TOOLCHAIN REMEDY
reject_directory() {
  printf 'error: build directory %s was configured with a different toolchain\n' "$1" >&2
  printf '  configured: %s\n  current:    %s\nhint: %s\n' "$2" "$TCSTORE_TOOLCHAIN" "$3" >&2
  exit 1
}

# Checks the compiler path, not CMAKE_TOOLCHAIN_FILE: a project's own toolchain file may find the compiler on PATH.
check_cmake_directory() {
  for compiler_file in "$1"/CMakeFiles/*/CMakeCCompiler.cmake "$1"/CMakeFiles/*/CMakeCXXCompiler.cmake; do
    [ -f "$compiler_file" ] || continue
    configured=$(sed -n 's|^set(CMAKE_CX*_COMPILER "\(.*\)/bin/[^/]*")$|\1|p' < "$compiler_file")
    is_stale_toolchain "$configured" || continue
    # An existing directory without env.json is not a tcstore toolchain. A missing one has been garbage-collected.
    if [ -d "$configured" ] && [ ! -f "$configured/share/tcstore/env.json" ]; then continue; fi
    if grep -Eiq '^TCSTORE_CHECK_TOOLCHAIN:[A-Z]*=(OFF|NO|FALSE|0)$' < "$1/CMakeCache.txt"; then return; fi
    source_directory=$(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' < "$1/CMakeCache.txt")
    remedy="cmake --fresh -S $(quote_argument "$source_directory") -B $(quote_argument "$1")"
    reject_directory "$1" "$configured" "run \`$remedy\` with your options, or use a new build directory"
  done
}

# Meson saves the cross file that meson.sh pipes to it. After --wipe, earlier copies remain, and cmd_line.txt names the
# current one.
check_meson_directory() {
  for cross_file in "$1"/meson-private/*.cross.ini; do
    grep -Fqs -- "${cross_file##*/}" "$1/meson-private/cmd_line.txt" || continue
    configured=$(sed -n "s/^root = '''\\(.*\\)'''\$/\\1/p" < "$cross_file")
    is_stale_toolchain "$configured" || continue
    remedy="meson setup --wipe $(quote_argument "$1")"
    reject_directory "$1" "$configured" "run \`$remedy\` with your options in the source directory, or use a new build directory"
  done
}

# config.log records the PATH of the last `configure`. Running `configure` again keeps the objects, so a stamp file
# records the toolchain that compiled them. make.sh removes the stamp for the clean targets.
check_autotools_directory() {
  stamp=$1/.tcstore-toolchain
  configured=$(sed -n '/^PATH: .*\/share\/tcstore\/bin\/*$/ { s/^PATH: //; s|/share/tcstore/bin/*$||; p; q; }' < "$1/config.log")
  [ -n "$configured" ] || return 0
  if ! is_stale_toolchain "$configured" && [ -f "$stamp" ]; then IFS= read -r configured < "$stamp"; fi
  if is_stale_toolchain "$configured"; then
    reject_directory "$1" "$configured" "run \`make -C $(quote_argument "$1") distclean\`, then \`configure\` again"
  fi
  if [ ! -f "$stamp" ] && [ -w "$1" ]; then printf '%s\n' "$configured" > "$stamp"; fi
}

# Sets `build_root` to the nearest configured build directory at or above $1, and `build_system` to its type.
# Returns 1 if there is none.
find_build_root() {
  build_root=$(CDPATH='' cd -P -- "$1" 2> /dev/null && pwd)
  while [ -n "$build_root" ]; do
    build_system=
    if [ -f "$build_root/config.status" ] && [ -f "$build_root/config.log" ]; then build_system=autotools; fi
    if [ -d "$build_root/meson-private" ]; then build_system=meson; fi
    if [ -f "$build_root/CMakeCache.txt" ]; then build_system=cmake; fi
    if [ -n "$build_system" ]; then return 0; fi
    build_root=${build_root%/*}
  done
  return 1
}

check_enclosing_build_directory() {
  if [ -n "${TCSTORE_TOOLCHAIN-}" ] && find_build_root "$1"; then "check_${build_system}_directory" "$build_root"; fi
}

# Usage: parse_arguments LETTERS ARGUMENT...
# LETTERS are the short options that take a value. Calls `handle_argument OPTION VALUE` for each of those, also in a
# cluster such as -sCbuild, and `handle_argument "" ARGUMENT` for every other argument.
parse_arguments() {
  value_options=$1
  shift
  while [ $# -gt 0 ]; do
    case $1 in
      --directory=* | --file=* | --makefile=*) handle_argument "${1%%=*}" "${1#*=}" ;;
      --directory | --file | --makefile)
        handle_argument "$1" "${2-}"
        if [ $# -gt 1 ]; then shift; fi
        ;;
      --*) handle_argument "" "$1" ;;
      -*["$value_options"]*)
        value=${1#*["$value_options"]}
        option=${1%"$value"}
        option=-${option#"${option%?}"}
        if [ -z "$value" ] && [ $# -gt 1 ]; then
          shift
          value=$1
        fi
        handle_argument "$option" "$value"
        ;;
      *) handle_argument "" "$1" ;;
    esac
    shift
  done
}

