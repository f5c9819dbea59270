# shellcheck shell=bash
# Fails unless /src/sysroot has the development files of the profile's architecture, float ABI and libc.
cd /src/sysroot || exit

readonly INIT_HINT="\`tcstore init NAME --from-sysroot DIRECTORY\` writes a matching profile"
readonly INSTALL_HINT="set \`sysroot\` to the target's / after installing libc's development package there, or to its SDK's \
sysroot. For Debian, set \`distribution\` instead"

# Usage: fail MESSAGE HINT
fail() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

# Prints the path of the ELF file in the directory $1 that has libc's ABI flags.
find_libc_object() {
  for file in "$1"/{libc.so.6,libc.so,crt1.o}; do
    if readelf -h "$file" &> /dev/null; then
      echo "$file"
      return
    fi
  done
}

# Prints how the ELF file $1 differs from the profile, if it does.
describe_mismatch() {
  local header machine bits endian float_abi expected_float_abi
  header=$(readelf -hA "$1" 2> /dev/null) || header=
  machine=$(sed -n 's/^ *Machine: *//p' <<< "$header")
  bits=$(sed -n 's/^ *Class: *ELF//p' <<< "$header")
  endian=$(sed -nE 's/^ *Data:.* (little|big) endian/\1/p' <<< "$header")
  if [[ ! $machine ]]; then
    echo "an unknown architecture, but the profile's \`arch\` is $ARCH"
    return
  elif [[ ! $machine =~ $MACHINE_PATTERN || $bits != "$BITS" || $endian != "$ENDIAN" ]]; then
    echo "$bits-bit $endian-endian $machine, but the profile's \`arch\` is $ARCH"
    return
  fi
  case $machine in
    ARM)
      float_abi=soft expected_float_abi=soft
      if [[ $header == *"hard-float ABI"* || $header == *"Tag_ABI_VFP_args: VFP"* ]]; then float_abi=hard; fi
      if [[ $FLOAT_ABI == hard ]]; then expected_float_abi=hard; fi
      ;;
    MIPS*)
      float_abi=hard expected_float_abi=${FLOAT_ABI:-hard}
      if [[ $header == *"Soft float"* ]]; then float_abi=soft; fi
      ;;
    RISC-V)
      float_abi=$(grep -oE '[a-z]+-float ABI' <<< "$header" | cut -d- -f1)
      case $ABI in
        *f) expected_float_abi=single ;;
        '' | *d) expected_float_abi=double ;;
        *) expected_float_abi=soft ;;
      esac
      ;;
    *) return ;;
  esac
  if [[ $float_abi != "$expected_float_abi" ]]; then
    echo "the $float_abi-float ABI, but the profile selects the $expected_float_abi-float ABI"
  fi
}

# Sets `library_directory`. A multiarch root may have startup objects for several architectures.
check_architecture() {
  local mismatch='' startup_objects
  mapfile -t startup_objects < <(find usr/lib* -maxdepth 2 -name crt1.o 2> /dev/null | sort)
  ((${#startup_objects[@]})) || fail "the sysroot has no startup object crt1.o" "$INSTALL_HINT"
  for startup_object in "${startup_objects[@]}"; do
    library_directory=${startup_object%/*}
    mismatch=$(describe_mismatch "$(find_libc_object "$library_directory")")
    [[ $mismatch ]] || return 0
  done
  fail "the sysroot's /$library_directory is for $mismatch" "$INIT_HINT"
}

check_libc() {
  local libc=musl version
  if grep -q __UCLIBC__ usr/include/features.h; then
    fail "the sysroot's libc is uClibc, which is not supported" "use a sysroot with glibc or musl"
  elif grep -qE 'define[[:space:]]+__GLIBC__' usr/include/features.h; then
    libc=glibc
    version=2.$(sed -nE 's/^#[[:space:]]*define[[:space:]]+__GLIBC_MINOR__[[:space:]]+([0-9]+).*/\1/p' usr/include/features.h)
  else
    # Only musl's shared library has its version.
    version=$(tr '\0' '\n' < "$(find_libc_object "$library_directory")" | sed -nE 's/^(1\.[0-9]+\.[0-9]+)[-_.[:alnum:]]*$/\1/p')
    version=${version%%$'\n'*}
  fi
  if [[ $libc != "$LIBC" ]]; then
    fail "the sysroot's libc is $libc, but the profile's \`libc\` is $LIBC" "$INIT_HINT"
  elif [[ $version && $version. != "$LIBC_VERSION".* ]]; then
    fail "the sysroot has $libc $version, but the profile's \`libc_version\` is $LIBC_VERSION" "set \`libc_version = \"$version\"\`"
  fi
}

for header in stdio.h features.h; do
  [[ -f usr/include/$header ]] || fail "the sysroot has no /usr/include/$header" "$INSTALL_HINT"
done
check_architecture
check_libc
for object in crti.o crtn.o; do
  [[ -f $library_directory/$object ]] || fail "the sysroot has no /$library_directory/$object" "$INSTALL_HINT"
done
[[ -f $library_directory/libc.so || -f $library_directory/libc.a ]] || fail "the sysroot has no /$library_directory/libc.so" "$INSTALL_HINT"
[[ -f usr/include/linux/errno.h ]] || fail "the sysroot has no Linux headers in /usr/include/linux" "$INSTALL_HINT"
