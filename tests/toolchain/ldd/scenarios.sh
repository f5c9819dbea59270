# shellcheck shell=bash disable=SC2016,SC2154
# Scenarios that compare `tcstore ldd` with real loaders. Each builds files in its own sysroot.
# `assert_loaded GLIBC [MUSL]` takes the expected result of starting /app/main with each loader: the libraries in load
# order, without libc and the `.so` suffix, or `failure`.

check_default_directory() {
  build_library "$system_directory/liba.so"
  build_program +a
  assert_loaded "$system_directory/liba"
}

check_missing() {
  build_library /other/liba.so
  build_program +a
  assert_loaded failure
}

check_rpath_in_order() {
  build_library /two/liba.so
  build_library /three/liba.so
  build_library "$system_directory/liba.so"
  build_program +a rpath=/one:/two:/three
  assert_loaded /two/liba
}

check_rpath_before_library_path() {
  build_library /rpath/liba.so
  build_library /path/liba.so
  build_program +a rpath=/rpath
  library_path=/path assert_loaded /rpath/liba /path/liba
}

check_library_path_before_runpath() {
  build_library /runpath/liba.so
  build_library /path/liba.so
  build_library /runpath/libb.so
  build_library "$system_directory/libb.so"
  build_program +a +b runpath=/runpath
  library_path=/none:/path assert_loaded "/path/liba /runpath/libb"
}

check_semicolon_in_library_path() {
  build_library /path/liba.so
  build_program +a
  library_path='/none;/path' assert_loaded /path/liba failure
}

check_rpath_is_inherited_nearest_first() {
  build_library /main/liba.so +b rpath=/a
  build_library /main/libb.so +x +d
  build_library /main/libx.so
  build_library /a/libd.so
  build_library /main/libd.so
  build_program +a rpath=/main
  assert_loaded "/main/liba /main/libb /main/libx /a/libd"
}

check_runpath_is_not_inherited() {
  build_library /main/liba.so +b
  build_library /main/libb.so
  build_program +a runpath=/main
  assert_loaded failure "/main/liba /main/libb"
}

check_runpath_overrides_inherited_rpath() {
  build_library /main/liba.so +b runpath=/none
  build_library /main/libb.so
  build_library "$system_directory/libb.so"
  build_program +a rpath=/main
  assert_loaded "/main/liba $system_directory/libb" "/main/liba /main/libb"
}

check_rpath_is_inherited_through_a_runpath() {
  build_library /main/liba.so +b runpath=/a
  build_library /a/libb.so +d
  build_library /main/libd.so
  build_library /a/libd.so
  build_program +a rpath=/main
  assert_loaded "/main/liba /a/libb /main/libd" "/main/liba /a/libb /a/libd"
}

check_runpath_overrides_own_rpath() {
  build_library /rpath/liba.so
  build_library "$system_directory/liba.so"
  build_program +a runpath=/none -Wl,-soname,/rpath
  # Current linkers never write both tags, so change the SONAME entry into an RPATH entry.
  replace_dynamic_tag /app/main SONAME 15
  assert_loaded "$system_directory/liba"
}

check_origin() {
  build_library /app/lib/liba.so +b 'runpath=${ORIGIN}/../more'
  build_library /app/more/libb.so
  build_program +a 'runpath=$ORIGIN/lib'
  assert_loaded "/app/lib/liba /app/lib/../more/libb"
}

check_origin_of_an_inherited_rpath() {
  build_library /app/lib/liba.so +b
  build_library /app/lib/libb.so
  build_library /app/lib/lib/libb.so
  build_program +a 'rpath=$ORIGIN/lib'
  assert_loaded "/app/lib/liba /app/lib/libb"
}

check_origin_resolves_symlinks_only_for_the_program() {
  build_library /elsewhere/liba.so +b 'runpath=$ORIGIN'
  build_library /elsewhere/libb.so
  build_library /real/libb.so
  build_program +a 'runpath=$ORIGIN'
  mv root/app/main root/real
  ln -s /real/main root/app
  ln -s /elsewhere/liba.so root/real
  assert_loaded "/real/liba /real/libb"
}

check_origin_in_library_path() {
  build_library /app/lib/liba.so
  build_program +a
  library_path='$ORIGIN/lib' assert_loaded /app/lib/liba failure
}

check_lib_token() {
  build_library "/opt/${system_directory##*/}/liba.so"
  build_library /plain/liba.so
  build_program +a 'runpath=/opt/$LIB:/plain'
  assert_loaded "/opt/${system_directory##*/}/liba" failure
}

check_longer_name_is_not_a_token() {
  build_library '/opt/$LIBS/liba.so'
  build_program +a 'runpath=/opt/$LIBS'
  assert_loaded '/opt/$LIBS/liba' failure
}

check_name_with_a_slash() {
  build_library /opt/liba.so
  build_library /app/libb.so
  build_program needs=/opt/liba.so
  assert_loaded /opt/liba
  build_program 'needs=$ORIGIN/libb.so'
  assert_loaded /app/libb failure
}

check_breadth_first() {
  build_library /main/liba.so +x runpath=/main
  build_library /main/libx.so +z runpath=/x
  build_library /x/libz.so
  build_library /main/libb.so +z runpath=/b
  build_library /b/libz.so
  build_program +a +b runpath=/main
  assert_loaded "/main/liba /main/libb /main/libx /b/libz"
}

check_loaded_name_needs_no_search() {
  build_library /main/liba.so +b runpath=/a
  build_library /main/libb.so +a
  build_library /a/libb.so
  build_program +a +b runpath=/main
  assert_loaded "/main/liba /main/libb"
}

check_soname_of_a_loaded_file() {
  build_library /main/liba.so -Wl,-soname,libb.so
  build_library /main/libb.so
  build_program +a +b runpath=/main
  assert_loaded /main/liba "/main/liba /main/libb"
}

check_one_file_with_two_names() {
  build_library /main/liba.so
  ln -s liba.so root/main/libb.so
  build_program +a +b runpath=/main
  assert_loaded /main/liba
}

check_musl_provides_libutil() {
  build_library /main/libutil.so
  build_program +util runpath=/main
  assert_loaded /main/libutil ""
}

check_absolute_symlinks_resolve_in_the_sysroot() {
  build_library /real/liba.so
  mkdir root/main
  ln -s /../../real/liba.so root/main
  ln -s /main root/link
  build_program +a runpath=/link
  assert_loaded /link/liba
  mv root/real .
  ln -sf "$PWD/real/liba.so" root/main
  assert_loaded failure
}

check_symlink_loop_skips_the_rest_of_a_list() {
  build_library /two/liba.so
  build_library "$system_directory/liba.so"
  mkdir root/one
  ln -s liba.so root/one/liba.so
  build_program +a runpath=/one:/two
  assert_loaded "$system_directory/liba" failure
}

# musl would load these, and crash if they had code to run.
check_other_machine_or_class_is_skipped() {
  [[ $libc == glibc ]] || return 0
  build_library /machine/liba.so
  build_library /class/liba.so
  build_library /good/liba.so
  patch_byte /machine/liba.so 18 4
  patch_byte /machine/liba.so 19 4
  patch_byte /class/liba.so 4 $((bits == 64 ? 1 : 2))
  build_program +a runpath=/machine:/class:/good
  assert_loaded /good/liba
}

check_invalid_files_abort_the_loader() {
  build_library /bad/liba.so
  build_library /good/liba.so
  build_program +a runpath=/bad:/good
  if [[ $libc == glibc ]]; then
    patch_byte /bad/liba.so 5 $((is_big_endian ? 1 : 2))
    assert_loaded failure
    cp root/app/main root/bad/liba.so
    assert_loaded failure
  fi
  seq 99 > root/bad/liba.so
  assert_loaded failure
  rm root/bad/liba.so
  mkdir root/bad/liba.so
  assert_loaded failure
}

check_cache_between_runpath_and_defaults() {
  build_library /cached/liba.so
  build_library /main/liba.so
  build_library /cached/libb.so
  build_library "$system_directory/libb.so"
  build_library "$system_directory/libd.so"
  write_loader_cache "$cache_flags" /absent/libd.so "$cache_flags" /cached/libb.so "$cache_flags" /cached/liba.so
  build_program +a +b +d runpath=/main
  assert_loaded "/main/liba /cached/libb $system_directory/libd" "/main/liba $system_directory/libb $system_directory/libd"
}

check_cache_entry_of_another_machine() {
  build_library /other/liba.so
  build_library /cached/liba.so
  build_library /later/liba.so
  write_loader_cache 0x403 /other/liba.so "$cache_flags" /cached/liba.so "$cache_flags" /later/liba.so
  build_program +a
  assert_loaded /cached/liba failure
  is_big_endian=$((!is_big_endian)) write_loader_cache "$cache_flags" /cached/liba.so
  assert_loaded failure
}

check_nodeflib() {
  build_library /main/liba.so +b -Wl,-z,nodefaultlib
  build_library "$system_directory/libb.so"
  build_library "$system_directory/below/libb.so"
  build_library /cached/libb.so
  build_program +a runpath=/main
  assert_loaded failure "/main/liba $system_directory/libb"
  write_loader_cache "$cache_flags" "$system_directory/below/libb.so"
  assert_loaded failure "/main/liba $system_directory/libb"
  write_loader_cache "$cache_flags" /cached/libb.so
  assert_loaded "/main/liba /cached/libb" "/main/liba $system_directory/libb"
}

check_musl_path_file() {
  [[ $libc == musl ]] || return 0
  local file=(root/lib/ld-musl-*.so.1)
  file=("root/etc/$(basename "${file[0]}" .so.1).path")
  build_library /listed/liba.so
  build_library /usr/local/lib/liba.so
  build_library /usr/lib/liba.so
  build_program +a
  assert_loaded /usr/local/lib/liba
  printf '/none:/absent\n\n/listed\n' > "${file[0]}"
  assert_loaded /listed/liba
  : > "${file[0]}"
  assert_loaded failure
}

check_versions() {
  echo 'V1 { f; }; V2 { g; };' > new.map
  echo 'V1 { f; g; };' > old.map
  source_code='void f() {} void g() {}' build_library /new/liba.so -Wl,--version-script=new.map
  source_code='void f() {} void g() {}' build_library /old/liba.so -Wl,--version-script=old.map
  source_code='void f() {}' build_library /incomplete/liba.so -Wl,--version-script=new.map
  source_code='void g(); void (*use)() = g;' build_program root/new/liba.so
  library_path=/new assert_loaded /new/liba
  library_path=/old assert_loaded failure /old/liba
  library_path=/incomplete assert_loaded failure
}

check_missing_symbol() {
  source_code='void f() {}' build_library /main/liba.so
  source_code='void f(); void (*use)() = f; __attribute__((weak)) void g(); void (*use_weak)() = g;' build_program root/main/liba.so runpath=/main
  assert_loaded /main/liba
  build_library /main/liba.so
  assert_loaded failure
}

check_missing_loader() {
  build_program
  assert_loaded ""
  rm root/lib*/ld*.so*
  assert_loaded failure
}
