# shellcheck shell=bash
# Checks that build a program and run it. The sourcing script defines `cc`, `cxx` and `run_archiver`.

# Link flags that a bare-metal program needs to run under QEMU.
runtime_flags=()
# Flags that override `static = true`.
dynamic_flags=()
if [[ $PROFILE_OS == none ]]; then
  runtime_flags=(--specs=rdimon.specs "$programs/vectors.c" "-Wl,--section-start=.vectors=0,--undefined=vectors")
elif [[ $PROFILE_STATIC == True ]]; then
  dynamic_flags=(-fPIE -pie)
fi

# Usage: build_and_run COMPILER ARGUMENT...
build_and_run() {
  "$@" "${runtime_flags[@]}" -o program
  assert_prints_ok program
}

check_separate_steps() {
  cc -E "$programs/main.c" -o main.i
  grep -q 'puts' main.i || fail "the output of -E does not declare puts"
  cc -S main.i -o main.s
  cc -c main.s -o main.o
  cc -c "$programs/twice.c" -o twice.o
  build_and_run cc main.o twice.o
}

check_static_program() {
  build_and_run cc -static "$programs"/{main,twice}.c
  [[ $(readelf -lW program) != *INTERP* ]] || fail "a program linked with -static has a PT_INTERP header"
}

# Usage: check_static_library [FLAG...]
check_static_library() {
  cc "$@" -c "$programs/twice.c"
  run_archiver rcs libtwice.a twice.o
  build_and_run cc "$@" "$programs/main.c" -L. -ltwice
}

check_shared_library() {
  cc -fPIC -shared "$programs/twice.c" -o libtwice.so
  build_and_run cc "${dynamic_flags[@]}" "$programs/main.c" -L. -ltwice
}

check_lto() {
  check_static_library -O2 -flto
  [[ $(readelf -sW program) != *" twice"$'\n'* ]] || fail "the function in the archive was not inlined"
}

check_exceptions() { build_and_run cxx "$@" "$programs"/{catcher,thrower}.cc; }

check_exceptions_across_shared_library() {
  cxx -fPIC -shared "$programs/thrower.cc" -o libthrower.so
  build_and_run cxx "${dynamic_flags[@]}" "$programs/catcher.cc" -L. -lthrower
  build_and_run cxx "${dynamic_flags[@]}" "$programs/uncaught.cc"
}

check_threads_and_tls() {
  cc -O2 -fPIC -shared "$programs/counter.c" -o libcounter.so
  build_and_run cc -O2 -pthread "${dynamic_flags[@]}" "$programs/threads.c" -L. -lcounter
  build_and_run cc -O2 -pthread -static "$programs"/{threads,counter}.c
}

check_cxx_threads() { build_and_run cxx -pthread "$programs/futures.cc" -latomic; }

check_arithmetic() { build_and_run cc -O2 "$programs/arithmetic.c" -lm; }

check_stack_protector() {
  build_and_run cc -fstack-protector-all "$programs"/{main,twice}.c
  [[ $(cc -### -fstack-protector-all "$programs/main.c" 2>&1) != *-lssp* ]] || fail "the stack protector is linked from libssp instead of libc"
  [[ $PROFILE_OS != linux ]] || cc -fstack-protector-all -fPIC -shared -Wl,-z,defs "$programs/smash.c" -o smash.so

  cc -w -O0 -U_FORTIFY_SOURCE -fstack-protector-all "$programs/smash.c" "${runtime_flags[@]}" -o smash
  local output
  ! output=$(run_target_program ./smash 2>&1) || fail "a program with a stack buffer overflow exited with code 0"
  # musl prints no message: it executes a trapping instruction.
  [[ $output == *"stack smashing"* || $PROFILE_LIBC == musl ]] || fail "the overflow was not reported: $output"
}

check_newlib_nano() {
  build_and_run cc -Os "$programs/arithmetic.c" -lm
  local full_size
  full_size=$(get_text_size program)
  build_and_run cc -Os --specs=nano.specs "$programs/arithmetic.c" -lm
  (($(get_text_size program) < full_size * 3 / 4)) || fail "with nano.specs the program has $(get_text_size program) bytes of code, and $full_size without"
}

check_newlib_nano_cxx() { build_and_run cxx -Os --specs=nano.specs -fno-exceptions "$programs/containers.cc"; }

get_text_size() { size "$1" | awk 'NR == 2 { print $1 }'; }
