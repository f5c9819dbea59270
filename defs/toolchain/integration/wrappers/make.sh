# shellcheck shell=sh
find_real_tool "${0##*/}"
directory=.
should_check=true
has_clean_goal=false
has_build_goal=false
handle_argument() {
  case $1:$2 in
    -C:/* | --directory:/*) directory=$2 ;;
    -C:* | --directory:*) directory=$directory/$2 ;;
    -f:Makefile | --file:Makefile | --makefile:Makefile) ;;
    # Another makefile is a test of `configure`, or an internal step of a build that has already been checked.
    -f:* | --file:* | --makefile:* | :-v | :--version | :-h | :--help) should_check=false ;;
    :clean | :distclean | :maintainer-clean) has_clean_goal=true ;;
    # Other options, the number after -j or -l, and variable assignments.
    -* | :-* | :[0-9]* | :*=*) ;;
    *) has_build_goal=true ;;
  esac
}
parse_arguments CEfIoW "$@"

if $has_clean_goal && ! $has_build_goal; then
  # Cleaning is the remedy, so it is never rejected. Its sub-makes must bypass this wrapper too.
  if [ "${MAKE-}" = "${0##*/}" ]; then unset MAKE; fi
  if $should_check && [ -f "$directory/.tcstore-toolchain" ]; then rm -f -- "$directory/.tcstore-toolchain"; fi
elif $should_check; then
  check_enclosing_build_directory "$directory"
  # By default $(MAKE) is argv[0], so a top-level makefile's `$(MAKE) -C build` would bypass this wrapper.
  export MAKE="${MAKE:-${0##*/}}"
fi
exec "$real_tool" "$@"
