# shellcheck shell=bash
# shellcheck source=lib.sh
. /src/checks/lib.sh
# shellcheck source=running.sh
. /src/checks/running.sh
# shellcheck source=inspecting.sh
. /src/checks/inspecting.sh

cc() { run_tool gcc "$@"; }
cxx() { run_tool g++ "$@"; }
run_archiver() { run_tool gcc-ar "$@"; }

export WINEPREFIX=/build/wine WINEDEBUG=-all WINESERVER=/usr/lib/wine/wineserver64
# Disable the components that only set up a desktop.
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
# The seed does not run Debian's maintainer scripts, which would install this DLL.
install -D -t "$WINEPREFIX/drive_c/windows/system32" /usr/x86_64-w64-mingw32/lib/zlib1.dll
$WINESERVER --persistent
timeout 300 /usr/lib/wine/wine64 wineboot --init

run_target_program() { WINEPATH=${dll_path-Z:$sysroot/usr/bin} timeout 60 /usr/lib/wine/wine64 "$1.exe" | tr -d '\r'; }

list_imported_dlls() { run_tool objdump -p "$1" | sed -n 's/.*DLL Name: //p'; }

# Usage: check_static_and_dynamic DLL COMPILER ARGUMENT...
check_static_and_dynamic() {
  build_and_run "${@:2}"
  [[ $(list_imported_dlls program.exe) == *"$1"* ]] || fail "the program does not use $1"
  dll_path='' build_and_run "${@:2}" -static
  [[ $(list_imported_dlls program.exe) != *"$1"* ]] || fail "a program linked with -static uses $1"
}

check_dll() {
  cc -shared "$programs/twice.c" -o twice.dll -Wl,--out-implib,libtwice.dll.a
  build_and_run cc "$programs/main.c" -L. -ltwice
}

check_exceptions_across_dll() {
  cxx -shared "$programs/thrower.cc" -o thrower.dll
  build_and_run cxx "$programs/catcher.cc" -L. -lthrower
}

check_windows_lto() {
  check_static_library -O2 -flto
  [[ $(run_tool nm program.exe) != *" T twice"$'\n'* ]] || fail "the function in the archive was not inlined"
}

check_windows_stack_protector() {
  build_and_run cc -fstack-protector-all "$programs"/{main,twice}.c
  cc -w -O0 -fstack-protector-all "$programs/smash.c" -o smash
  [[ $(run_target_program ./smash 2>&1) == *"stack smashing"* ]] || fail "the overflow was not reported"
}

check_resources() {
  run_tool windres -o text.o <<< 'STRINGTABLE { 1, "ok" }'
  build_and_run cc -xc - -xnone text.o -luser32 << 'C'
#include <stdio.h>
#include <windows.h>
int main(void) { char text[8]; return !LoadStringA(NULL, 1, text, sizeof text) || puts(text) < 0; }
C
}

check_no_debug_sections() {
  local files
  mapfile -t files < <(find "$toolchain" -name '*.[ao]' -o -name '*.dll')
  run_tool objdump -h "${files[@]}" | awk '/^In archive|file format/ { file = $0 } /\.debug_/ { print file; exit 1 }'
}

run_check "each step alone: -E, -S, -c and the link" check_separate_steps
run_check "a static library" check_static_library
run_check "a DLL and its import library" check_dll
run_check "link-time optimisation, through an archive" check_windows_lto
run_check "64-bit division and floating point" build_and_run cc -O2 "$programs/arithmetic.c"
run_check "the stack protector" check_windows_stack_protector
run_check "POSIX threads and thread-local storage, static and dynamic" check_static_and_dynamic libwinpthread cc -w -O2 -pthread "$programs"/{threads,counter}.c
run_check "OpenMP, static and dynamic" check_static_and_dynamic libgomp cc -O2 -fopenmp "$programs/openmp.c"
run_check "resources" check_resources
if [[ $PROFILE_LANGUAGES == *c++* ]]; then
  run_check "C++ threads and exceptions, static and dynamic" check_static_and_dynamic libstdc++ cxx "$programs/futures.cc"
  run_check "C++ exceptions, across a DLL" check_exceptions_across_dll
  run_check "the origin of each include directory of C++" check_include_directories cxx c++
fi
run_check "the origin of each startup object" check_startup_objects
run_check "the origin of each include directory of C" check_include_directories cc c
run_check "no debug data in libraries" check_no_debug_sections
