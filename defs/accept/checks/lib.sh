# shellcheck shell=bash
# The test harness. A check is a function that runs in an empty directory and stops at its first failing command.

toolchain=/src/toolchain
sysroot=$toolchain/$PROFILE_TRIPLE/sysroot
# shellcheck disable=SC2034 # used by the checks
programs=/src/programs

# Usage: run_check NAME FUNCTION [ARGUMENT...]
# Appends `ok<TAB>NAME` or `fail<TAB>NAME` to the report. After a failure, each line of output follows a tab.
run_check() {
  local directory exit_code
  directory=$(mktemp -d /build/check.XXXXXX)
  set +e
  (
    set -eE
    trap 'exit_code=$?; [[ -s /tmp/output ]] || echo "\`$BASH_COMMAND\` exited with code $exit_code"' ERR
    cd "$directory"
    "${@:2}"
  ) > /tmp/output 2>&1 < /dev/null
  exit_code=$?
  set -e
  if ((exit_code == 0)); then
    printf 'ok\t%s\n' "$1"
  else
    [[ -s /tmp/output ]] || echo "the check exited with code $exit_code" > /tmp/output
    printf 'fail\t%s' "$1"
    # Remove temporary file names, so that the report is reproducible.
    sed -E "s|$toolchain/bin/\.\./||g; s|$toolchain/||g; s|$directory/||g; s|/tmp/cc[[:alnum:]]{6}|/tmp/cc|g; s/^/\t/; 8q" /tmp/output
  fi >> "$out/report"
}

fail() { echo "$*" >&2 && exit 1; }

is_device_sysroot() { [[ ${PROFILE_HAS_DEVICE_SYSROOT-} == True ]]; }

# Usage: run_tool NAME [ARGUMENT...]
run_tool() { "$toolchain/bin/$PROFILE_TRIPLE-$1" "${@:2}"; }

# Runs a target program, which may load shared libraries from the current directory.
run_target_program() {
  LD_LIBRARY_PATH=$PWD timeout 60 sh /src/checks/qemu.sh \
    "$PROFILE_OS" "$PROFILE_EMULATOR" "$PROFILE_EMULATOR_CPU" "$PROFILE_BOARD" "$sysroot" /usr /usr "$@"
}

# Usage: assert_prints_ok PROGRAM
assert_prints_ok() {
  local output
  output=$(run_target_program "./$1" 2> stderr) || fail "$1 exited with code $?: $output$(< stderr)"
  [[ $output == ok ]] || fail "$1 printed '$output', expected 'ok'"
}
