# shellcheck shell=bash
# Writes the defaults file that host/driver/main.cc reads. As during configure, GCC's config.gcc validates
# the --with-* options and adds the implied ones.
config_variables=(
  srcdir=/src/gcc/gcc "target=$("$CONFIG_SHELL" /src/gcc/config.sub "$TARGET")" "target_noncanonical=$TARGET"
  "host=$BUILD" "build=$BUILD" enable_multilib=no with_multilib_list=default with_multilib_generator=default "ac_cv_prog_CPP=gcc -E"
)
while read -r flag; do
  if [[ $flag =~ ^--(with-[a-z0-9-]+)=(.*) ]]; then config_variables+=("${BASH_REMATCH[1]//-/_}=${BASH_REMATCH[2]}"); fi
done <<< "$CONFIGURE_FLAGS"$'\n'"$OPTIONS"

# shellcheck disable=SC2016 # config.gcc sets configure_default_options
options_initializer=$(env "${config_variables[@]}" "$CONFIG_SHELL" -c '. "$srcdir/config.gcc" >&2; echo "$configure_default_options"') || {
  echo "error: GCC $(< /src/gcc/gcc/BASE-VER) rejects the profile's options for $TARGET: ${OPTIONS//$'\n'/ }" >&2
  exit 1
}
options=$(tr '}' '\n' <<< "$options_initializer" | sed -n 's/.*"\(.*\)", "\(.*\)".*/--with-\1=\2/p')

defaults_file=lib/gcc/$TARGET/$(< /src/gcc/gcc/BASE-VER)/defaults
printf '%s\n' "$options" "$FLAGS" | sed '/^$/d' | install -D -m 644 /dev/stdin "$out/$defaults_file"
printf '%s\n' "$options" "$ABI_FLAGS" | sed '/^$/d' | install -D -m 644 /dev/stdin "$dev/$defaults_file"
