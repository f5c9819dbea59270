# shellcheck shell=sh
find_real_tool ninja
directory=.
should_check=true
handle_argument() {
  case $1:$2 in
    -C:*) directory=$2 ;;
    # Subtools compile nothing, and generators run them while they configure.
    -t:* | :--version | :-h | :--help) should_check=false ;;
  esac
}
parse_arguments Cdfjkltw "$@"
if $should_check; then check_enclosing_build_directory "$directory"; fi
exec "$real_tool" "$@"
