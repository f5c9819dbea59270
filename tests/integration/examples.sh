#!/usr/bin/env bash
# Runs the examples in the help of every command, with the real toolchain.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

set_up_suite() {
  realise_paths $cross/{gcc,compiler-core,compiler} > /dev/null
  mkdir bin
  ln -s "$tcstore" bin/tcstore
  "$tcstore" man pages
  "$repository/tests/device/assemble-root" rootfs trixie arm64 libc6
}

# Prints each command and subcommand on a line, such as `key generate`. The first line is empty, for tcstore itself.
list_commands() {
  echo
  find "$scratch_directory/pages" -name 'tcstore-*' -printf '%f\n' | sort |
    sed -E 's/^tcstore-(.*)\.1$/\1/; s/^(key|roots|target)-/\1 /'
}

# Usage: run_example LINE
run_example() {
  case $1 in
  'tcstore serve '*)
    assert_exit_code 124 timeout 5 bash -c "exec $1"
    assert_contains http://127.0.0.1 "$stdout_file"
    ;;
  'tcstore diff pkgs/'*) assert_exit_code 1 bash -c "$1" ;;
  *) run_quietly bash -euc "$1" ;;
  esac
}

test_help() {
  local commands command examples example
  local -x PATH=$scratch_directory/bin:$PATH
  mapfile -t commands < <(list_commands)
  ((${#commands[@]} > 30))
  for command in "${commands[@]}"; do
    local -x HOME=$scratch_directory/help/command-${command// /-}
    local -x XDG_CONFIG_HOME=$HOME/.config
    mkdir "$HOME"
    cd "$HOME"
    echo 'int main(void) { return 0; }' > hello.c
    ln -s "$scratch_directory/rootfs" rootfs
    if [[ $command == lock ]]; then run_quietly tcstore init board --based-on aarch64-debian13; fi
    run_quietly tcstore realise $cross/gcc
    # shellcheck disable=SC2086 # a subcommand is two words
    mapfile -t examples < <(tcstore $command --help | sed -n '/^Example/,$ s/^  //p')
    ((${#examples[@]})) || fail_case "tcstore $command has no example"
    for example in "${examples[@]}"; do run_example "$example" < /dev/null; done
  done
}

run_cases "$@"
