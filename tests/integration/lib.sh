# shellcheck shell=bash disable=SC2034 # the suites use these variables
# The case loop, scratch directory and assertions of the suites that tests/run starts.
#
# A suite sources this file, defines a function test_NAME for each case, and ends with `run_cases "$@"`.
# It may redefine `set_up_suite`, and list in `optional_cases` the cases that run only when named.
# A case fails at its first failing command. Bash ignores failures inside a function that is called from `if`, `!`,
# `&&` or `||`, and in a command substitution that is an argument, so assign the output to a variable first.
set -Eeuo pipefail
shopt -s inherit_errexit

tcstore=${TCSTORE:?start the suite with tests/run}
repository=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
profile=${TCSTORE_TEST_PROFILE:-aarch64}
cross=pkgs/cross/aarch64
triple=aarch64-linux-gnu
optional_cases=()

scratch_directory=$(mktemp -d)
trap 'chmod -R u+w "$scratch_directory"; rm -rf "$scratch_directory"' EXIT
stdout_file=$scratch_directory/stdout
stderr_file=$scratch_directory/stderr

set_up_suite() { :; }

install_packages() { "$repository/.ci/install" "$@"; }

# Usage: realise_paths ARGUMENT...
realise_paths() { "$tcstore" realise --no-link "$@"; }

fail_case() {
  echo "$*" >&2
  exit 1
}

# Usage: assert_equal ACTUAL EXPECTED
assert_equal() {
  [[ $1 == "$2" ]] || fail_case "expected '$2', got '$1'"
}

# Usage: assert_matches REGEX FILE...
assert_matches() { assert_grep --basic-regexp "$@"; }

# Usage: assert_contains TEXT FILE...
assert_contains() { assert_grep --fixed-strings "$@"; }

assert_grep() {
  if ! grep -q "$1" -- "${@:2}"; then
    tail -n 60 "${@:3}" >&2
    fail_case "expected a match for '$2' in ${*:3}"
  fi
}

# Usage: assert_json FILTER [FILE]
# Reads standard input if FILE is omitted.
assert_json() {
  local json
  json=$(cat "${@:2}")
  # `input` fails on empty input, which some versions of `jq -e` accept.
  jq -en "input | ($1)" <<< "$json" > /dev/null || fail_case "expected '$1' to be true for: $json"
}

# Usage: assert_exit_code EXPECTED COMMAND...
# Writes the output of COMMAND to $stdout_file and $stderr_file.
assert_exit_code() {
  local exit_code=0
  "${@:2}" > "$stdout_file" 2> "$stderr_file" || exit_code=$?
  if ((exit_code != $1)); then
    tail -n 40 "$stdout_file" "$stderr_file" >&2
    fail_case "expected exit code $1, got $exit_code: ${*:2}"
  fi
}

run_quietly() { assert_exit_code 0 "$@"; }

# Usage: assert_prints EXPECTED COMMAND...
assert_prints() {
  run_quietly "${@:2}"
  assert_equal "$(< "$stdout_file")" "$1"
}

# Usage: assert_toolchain_works DIRECTORY
# Compiles C and C++ programs with the aarch64 toolchain in DIRECTORY, and runs them under QEMU.
assert_toolchain_works() {
  local toolchain program
  local sources=$repository/tests/toolchain
  toolchain=$(realpath "$1")
  "$toolchain/bin/$triple-gcc" "$sources/hello.c" -O2 -flto -fopenmp -latomic -lm -o hello-c
  "$toolchain/bin/$triple-g++" "$sources/hello.cc" -pthread -o hello-cxx
  "$toolchain/bin/$triple-g++" "$sources/hello.cc" -static -pthread -o hello-cxx-static
  for program in hello-c hello-cxx hello-cxx-static; do
    assert_prints ok qemu-aarch64 -L "$toolchain/$triple/sysroot" "$program"
  done
}

list_default_cases() {
  local name
  for name in $(compgen -A function test_); do
    [[ " ${optional_cases[*]} " == *" ${name#test_} "* ]] || echo "${name#test_}"
  done
}

# Usage: run_cases [CASE...]
# Runs each case in a subshell and in an empty directory. Returns 1 if any case failed.
run_cases() {
  local case_names=("$@")
  local case_name case_exit_code
  local suite_exit_code=0
  (($#)) || mapfile -t case_names < <(list_default_cases)
  ((${#case_names[@]})) || fail_case "the suite defines no cases"
  for case_name in "${case_names[@]}"; do
    if ! declare -F "test_$case_name" > /dev/null; then
      fail_case "unknown case '$case_name': expected one of $(compgen -A function test_ | sed 's/^test_//' | xargs)"
    fi
  done

  cd "$scratch_directory"
  set_up_suite
  for case_name in "${case_names[@]}"; do
    # The subshell must not be the operand of `if` or `||`, which would disable errexit inside it.
    set +e
    (
      set -e
      trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: exit code $?: $BASH_COMMAND" >&2' ERR
      mkdir "$case_name"
      cd "$case_name"
      "test_$case_name"
    )
    case_exit_code=$?
    set -e
    if ((case_exit_code == 0)); then
      echo "ok: $case_name"
    else
      echo "FAILED: $case_name"
      echo "$case_name" >> "$FAILED_CASES_FILE"
      suite_exit_code=1
    fi
  done
  return $suite_exit_code
}
