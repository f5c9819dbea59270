# shellcheck shell=sh
find_real_tool cmake
directory=.
explicit_directory=
previous=
for argument; do
  case $previous:$argument in
    # These modes use no existing build directory. toolchain.cmake checks the directory of a preset.
    :-E | *:-P | *:--fresh | *:--preset* | *:--list-presets* | *:--version | *:--help*) exec "$real_tool" "$@" ;;
    -B:* | --build:* | --install:*) explicit_directory=$argument ;;
    *:-B?*)
      explicit_directory=${argument#-B}
      explicit_directory=${explicit_directory#=}
      ;;
    -S:*) ;;
    *) if [ -f "$argument/CMakeCache.txt" ]; then directory=$argument; fi ;;
  esac
  previous=$argument
done
directory=${explicit_directory:-$directory}
if [ -f "$directory/CMakeCache.txt" ]; then check_cmake_directory "$directory"; fi
exec "$real_tool" "$@"
