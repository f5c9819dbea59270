# shellcheck shell=sh
# This wrapper also passes the cross file, for which Meson has no environment variable.
find_real_tool meson
root=$(readlink -f -- "$0")
root=${root%/share/tcstore/bin/*}

check_meson_arguments() {
  directory=.
  for argument; do
    case $argument in --wipe | -h | --help) return ;; esac
    if [ -d "${argument#-C}/meson-private" ]; then directory=${argument#-C}; fi
  done
  check_meson_directory "$directory"
}

# Meson treats an unknown first argument as an argument of `setup`.
case ${1-} in
  setup) shift ;;
  compile | configure | devenv | dist | install | test)
    check_meson_arguments "$@"
    exec "$real_tool" "$@"
    ;;
  env2mfile | fmt | format | help | init | introspect | reprotest | rewrite | runpython | subprojects | unstable-* | \
    wrap | -h | --help | --internal | -v | --version)
    exec "$real_tool" "$@"
    ;;
esac
check_meson_arguments "$@"
# Meson saves a copy of a cross file that it reads from a pipe. Later files override earlier ones.
printf "[constants]\nroot = '''%s'''\n" "$root" |
  "$real_tool" setup --cross-file "$root/share/tcstore/meson.ini" --cross-file /dev/stdin "$@"
