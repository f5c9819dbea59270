# shellcheck shell=sh disable=SC3028
# Source this file in bash or zsh to cross-compile. Other shells cannot locate a sourced file: set TOOLCHAIN first.
if [ -n "${BASH_SOURCE-}${ZSH_VERSION-}" ]; then
  TOOLCHAIN=$(readlink -f -- "${BASH_SOURCE:-$0}")
  TOOLCHAIN=${TOOLCHAIN%/share/tcstore/*}
fi
: "${TOOLCHAIN:?set it to the directory of the toolchain}"

# Wrap only the build tools that are installed, so that a search of PATH for the others still fails.
tcstore_wrappers=
# shellcheck disable=SC2043 # recipe.star substitutes a list
for tcstore_tool in @WRAPPED_TOOLS@; do
  if command -v "$tcstore_tool" > /dev/null; then
    tcstore_wrappers=$tcstore_wrappers$TOOLCHAIN/share/tcstore/wrappers/$tcstore_tool:
  fi
done
export PATH="$TOOLCHAIN/share/tcstore/bin:$TOOLCHAIN/bin:$tcstore_wrappers$PATH"
unset tcstore_tool tcstore_wrappers

# shellcheck disable=SC2034 # used by the assignments that recipe.star appends
tcstore_root_id=$(printf %s "$TOOLCHAIN" | LC_ALL=C tr -c 'A-Za-z0-9' _)
