# shellcheck shell=bash
# The checks shared by GCC and Clang.
# shellcheck source=running.sh
. /src/checks/running.sh
# shellcheck source=inspecting.sh
. /src/checks/inspecting.sh

has_cxx() { [[ $PROFILE_LANGUAGES == *c++* ]]; }

run_check "each step alone: -E, -S, -c and the link" check_separate_steps
run_check "a static library" check_static_library
run_check "link-time optimisation, through an archive" check_lto
run_check "64-bit division and floating point" check_arithmetic
run_check "the stack protector" check_stack_protector
if [[ $PROFILE_OS == linux ]]; then
  run_check "a static program" check_static_program
  run_check "a shared library" check_shared_library
  run_check "threads and thread-local storage" check_threads_and_tls
  run_check "a stack that is not executable" check_non_executable_stack
  if has_cxx; then
    run_check "C++ exceptions, in a static program" check_exceptions -static
    run_check "C++ exceptions, across a shared library" check_exceptions_across_shared_library
    run_check "C++ threads" check_cxx_threads
  fi
else
  run_check "newlib-nano" check_newlib_nano
  if has_cxx; then
    run_check "C++ exceptions" check_exceptions
    run_check "C++ with newlib-nano" check_newlib_nano_cxx
  fi
fi
run_check "the origin of each startup object" check_startup_objects
run_check "the origin of each include directory of C" check_include_directories cc c
if has_cxx; then run_check "the origin of each include directory of C++" check_include_directories cxx c++; fi
run_check "one machine and float ABI in all libraries" check_uniform_abi
run_check "an index in each archive" check_archive_indexes
if [[ -d /src/early-headers ]]; then run_check "early headers that agree with the final ones" check_early_headers; fi
if [[ $PROFILE_LIBC == glibc ]]; then run_check "the glibc floor" check_glibc_version; fi
