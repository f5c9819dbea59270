#!/usr/bin/env bash
# Cross-builds real projects through `run`, changes the toolchain of existing build directories, uses libraries from a
# relocated toolchain, and tests fish and zsh.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

# cargo needs Rust's standard library for aarch64, and linux is slow.
optional_cases=(cargo linux)
fixtures=$repository/tests/daily
export TCSTORE_DEFS=$fixtures/defs
# The versions of zlib and libpng.
expected_versions="1.3.1 1.6.48"
stale_message="configured with a different toolchain"

set_up_suite() {
  install_packages cmake meson ninja-build pkgconf make fish zsh
  realise_paths $cross/gcc > /dev/null
}

run_cross() { run_quietly "$tcstore" run $cross/gcc -- "$@"; }
run_emulated() { "$tcstore" run daily/toolchain --emulate "$@"; }
assert_aarch64() { assert_equal "$(readelf -h "$1" | sed -n 's/ *Machine: *//p' | sort -u)" AArch64; }

test_autotools() {
  run_cross "$(realise_paths daily/ogg_source)/configure"
  assert_matches '^checking whether we are cross compiling... yes$' "$stdout_file"
  run_cross make
  assert_aarch64 src/.libs/libogg.so
}

test_cmake() {
  run_cross cmake "$(realise_paths daily/cjson_source)" -DENABLE_CJSON_TEST=no
  run_cross make
  assert_aarch64 libcjson.so
}

test_meson() {
  run_cross meson setup . "$(realise_paths daily/inih_source)"
  run_cross meson setup --wipe . "$(realise_paths daily/inih_source)"
  run_quietly ninja
  assert_aarch64 libINIReader.so
}

test_cargo() {
  local rust_target=aarch64-unknown-linux-gnu
  if [[ ! -d $(rustc --print target-libdir --target $rust_target) ]] && ! rustup target add $rust_target; then
    run_quietly micromamba create -y -p "$PWD/std" -c conda-forge --no-deps "rust-std-$rust_target=$(rustc -V | cut -d' ' -f2)"
    local -x RUSTFLAGS=--sysroot=$PWD/std
  fi
  cp -R "$fixtures/crate/." .
  # With a second Cargo.toml in the repository, `cargo install --git` would ask which package to install.
  mv manifest.toml Cargo.toml
  run_cross cargo build --target-dir target
  assert_equal "$("$tcstore" run $cross/gcc --emulate target/$rust_target/debug/both-sides | cut -d, -f1)" 'aarch64 "1.0.8'
  # Search for the build script's output, whose location depends on Cargo's version.
  grep -rqI '^x86_64 "1.0.8' target/$rust_target/debug/build

  # After a profile change, Cargo must relink the program and recompile its C code.
  local message
  for message in first second; do
    write_board_profile $message
    run_board cargo build --target-dir target --verbose
    assert_contains 'Compiling bzip2-sys' "$stderr_file"
    grep -aq "message_$message" target/$rust_target/debug/both-sides
  done
}

# The variants differ only in default flags, so they share the compiler and libc of the aarch64 profile.
write_board_profile() {
  mkdir -p defs/targets
  printf 'based_on = "aarch64"\ncflags = ["-DMESSAGE=\\"message_%s\\"", "-frecord-gcc-switches", "-frandom-seed=message_%s"]\n' \
    "$1" "$1" > defs/targets/board.toml
}
run_board() { run_quietly "$tcstore" run --defs defs pkgs/cross/board/gcc -- "$@"; }

# Usage: assert_stale EXIT_CODE COMMAND...
assert_stale() {
  assert_exit_code "$1" "$tcstore" run --defs defs pkgs/cross/board/gcc -- "${@:2}"
  assert_contains "$stale_message" "$stdout_file" "$stderr_file"
}

# Runs the command that the last stale toolchain error suggested.
run_suggested_command() {
  local command
  # shellcheck disable=SC2016 # literal backquotes
  command=$(sed -n 's/^hint: run `\([^`]*\)`.*/\1/p' "$stdout_file" "$stderr_file")
  [[ $command ]] || fail_case "the stale toolchain error suggests no command"
  run_board sh -c "$command"
}

test_stale_cmake() {
  local build="it's a build"
  cp -R "$fixtures/message/." .
  write_board_profile first
  run_board cmake -B "$build"
  run_board cmake -B ninja -G Ninja
  echo "set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER $triple-gcc)" > own.cmake
  run_board cmake -B own --toolchain "$PWD/own.cmake"
  run_board cmake --preset default
  run_board make -C "$build"
  run_board ninja -C ninja
  run_board make -C own
  local first_toolchain
  first_toolchain=$(realise_paths --defs defs pkgs/cross/board/gcc)

  write_board_profile second
  assert_stale 1 cmake --build ninja
  assert_stale 1 "$(command -v cmake)" --build ninja
  assert_stale 1 ninja -C ninja
  assert_stale 1 make -sC"$build"
  assert_stale 1 make --directory own/CMakeFiles
  assert_stale 1 cmake --build --preset default
  assert_stale 1 cmake --preset default
  assert_stale 2 make -C preset
  mkdir outer
  # shellcheck disable=SC2016 # expanded by make
  printf 'all:\n\t$(MAKE) -C ../own\n' > outer/Makefile
  assert_stale 2 make -C outer
  run_board make -C own --version

  # Without a tcstore environment, the directory builds with its own toolchain.
  touch main.c
  run_quietly cmake --build ninja
  run_quietly make -C preset
  run_quietly make -C "$build"
  grep -aq message_first "$build/main"

  # A toolchain file that the user selects explicitly is not compared with the environment.
  run_board cmake -B explicit --toolchain "$first_toolchain/share/tcstore/toolchain.cmake"
  run_board cmake explicit
  run_board make -C explicit
  grep -aq message_first explicit/main

  assert_stale 1 cmake -B "$build"
  run_suggested_command
  run_board cmake --build "$build"
  grep -aq message_second "$build/main"
}

test_stale_cmake_symlink() {
  cp -R "$fixtures/message/." .
  write_board_profile first
  run_quietly "$tcstore" realise --defs defs pkgs/cross/board/gcc
  run_quietly cmake -B build --toolchain "$PWD/result/share/tcstore/toolchain.cmake"
  run_quietly make -C build
  write_board_profile second
  run_quietly "$tcstore" realise --defs defs pkgs/cross/board/gcc
  assert_exit_code 2 make -C build
  assert_contains "$stale_message" "$stdout_file" "$stderr_file"
}

test_stale_meson() {
  cp -R "$fixtures/message/." .
  write_board_profile first
  run_board meson setup build
  run_board meson compile -C build
  write_board_profile second
  assert_stale 1 meson setup build
  assert_stale 1 meson setup --reconfigure build
  assert_stale 1 meson test -C build
  assert_stale 1 ninja -C build
  touch main.c
  run_quietly ninja -C build
  grep -aq message_first build/main
  assert_stale 1 meson compile -C build
  run_suggested_command
  run_board meson compile -C build
  grep -aq message_second build/main
}

test_stale_autotools() {
  local configure
  configure=$(realise_paths daily/ogg_source)/configure
  write_board_profile first
  run_board "$configure" --disable-shared
  run_board make
  write_board_profile second
  assert_stale 1 make
  assert_stale 1 make -C src
  run_quietly make
  # `configure` alone keeps the old objects.
  run_board "$configure" --disable-shared
  assert_stale 1 make
  run_suggested_command
  run_board "$configure" --disable-shared
  run_board make
  grep -aq message_second src/framing.o
}

# Compares the Rust target of each shipped profile with rustc's specification of that target.
test_rust_targets() {
  local path name rust_target specification float_abi
  local -x TCSTORE_DEFS=$PWD RUSTC_BOOTSTRAP=1
  for path in "$repository"/defs/targets/*.toml; do
    name=$(basename "$path" .toml)
    echo "load('//toolchain/integration/recipe.star', 'integration')
x = integration(struct(**profile('$name')), 'gcc')" > t.star
    rust_target=$("$tcstore" run -q t/x printenv CARGO_BUILD_TARGET)
    if [[ $rust_target == no-rust-target-* ]]; then continue; fi
    specification=$(rustc -Zunstable-options --print target-spec-json --target "$rust_target")
    float_abi=$("$tcstore" target show "$name" | sed -n 's/^float_abi = "\(hard\|soft\).*/\1/p')
    if [[ $specification == *'"llvm-floatabi": "soft"'* || $specification == *+soft-float* ]]; then
      assert_equal "$name ${float_abi:-soft}" "$name soft"
    else
      assert_equal "$name ${float_abi:-hard}" "$name hard"
    fi
  done
}

test_linux() {
  install_packages bc bison flex
  tar -xf "$(realise_paths daily/linux_archive)"/* --strip-components=1
  run_cross make tinyconfig
  run_cross make -j "$(nproc)" Image
  assert_aarch64 vmlinux
}

test_libraries() {
  # shellcheck disable=SC2016 # expanded by the inner shell
  "$tcstore" run daily/toolchain -- sh -ec '
    $CC "$0" -lpng -lz -o plain
    $CC "$0" -static $(pkg-config --static --cflags --libs libpng) -o static
    ! pkg-config --exists libpkgconf' "$fixtures/consumer/main.c"
  assert_prints "$expected_versions" run_emulated plain
  assert_equal "$(run_emulated static -L 'a b' || echo " $?")" "$expected_versions [-L] [a b] 2"
  local toolchain name
  toolchain=$(realise_paths daily/toolchain)
  for name in zlib libpng ogg cjson inih; do
    compgen -G "$toolchain/share/licenses/$name/*" > /dev/null
    grep -q "\"name\":\"$name\"" "$toolchain/share/tcstore/components/$name.json"
  done
  assert_equal "$(grep -rlI /tools/ "$toolchain/$triple"/sysroot/usr/{bin,lib*} || true)" ""
}

test_relocated_toolchain() {
  local copy="$PWD/a tool chain"
  cp -a "$(realise_paths daily/toolchain)" "$copy"
  run_quietly cmake -S "$fixtures/consumer" -B cmake --toolchain "$copy/share/tcstore/toolchain.cmake"
  run_quietly make -C cmake
  assert_prints "$expected_versions" run_emulated cmake/consumer
  run_quietly "$copy/share/tcstore/bin/meson" setup meson "$fixtures/consumer"
  run_quietly ninja -C meson
  assert_prints "$expected_versions" run_emulated meson/consumer
  (
    # shellcheck source=/dev/null
    . "$copy/share/tcstore/env.sh"
    $CC "$fixtures/consumer/main.c" -lpng -lz -o plain
  )
  assert_prints "$expected_versions" run_emulated plain
}

test_fish_environment() {
  local -x TCSTORE_STORE="$PWD/it's a \"\$store\" \\ é" TCSTORE_DEFS=$PWD PKG_CONFIG_PATH=/mine
  echo 'load("//toolchain/integration/recipe.star", "integration")
x = integration(struct(**profile("aarch64")), "gcc")' > t.star
  # shellcheck disable=SC2016 # fish expands these
  fish --no-config -c '$argv run -q t/x env > run; $argv env --shell fish t/x | source; and env > fish' "$tcstore"
  diff <(sort run) <(sort fish)
}

test_completions() {
  mkdir bin
  ln -s "$tcstore" bin/tcstore
  local -x PATH=$PWD/bin:$PATH
  assert_equal "$(fish --no-config -c 'tcstore completions fish | source; complete -C "tcstore run daily/too"')" daily/toolchain
  tcstore completions zsh > _tcstore
  assert_equal "$(timeout 60 zsh -f "$fixtures/complete.zsh" "$PWD" "tcstore realise daily/too")" "tcstore realise daily/toolchain "
  assert_equal "$(timeout 60 zsh -f "$fixtures/complete.zsh" "$PWD" "tcstore run --emu")" "tcstore run --emulate "
}

run_cases "$@"
