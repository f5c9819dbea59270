# shellcheck shell=bash
# shellcheck source=lib.sh
. /src/checks/lib.sh

cc() { run_tool clang "$@"; }
cxx() { run_tool clang++ "$@"; }
run_archiver() { run_tool ar "$@"; }

# shellcheck source=suite.sh
. /src/checks/suite.sh
