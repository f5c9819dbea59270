#!/bin/sh
# Compiles one GCC source file (the last argument) with Clang and the matching precompiled header.
# Most of GCC's source files are smaller than the common headers that they include.
for source; do :; done

header=$(awk -v arguments="$*" '
  # A macro defined before system.h can change how the headers expand.
  /^#[ \t]*(define|undef)/ && !included["system.h"] {
    if ($2 == "IN_TARGET_CODE") is_target_code = 1
    else if ($2 !~ /^INCLUDE_/ || $2 ~ /ISL|PTHREAD/) has_custom_macros = 1
  }
  /^#[ \t]*include "/ { split($0, quoted, "\""); included[quoted[2]] = 1 }
  FNR > 500 { exit }
  END {
    is_frontend = arguments ~ /-DIN_GCC_FRONTEND/
    if (included["gimple-match-auto.h"] || included["generic-match-auto.h"]) { print "middle"; exit }
    if (has_custom_macros || included["bconfig.h"] || !included["config.h"] || !included["coretypes.h"]) exit
    if (is_target_code) { if (!is_frontend && included["rtl.h"]) print "port" }
    else if (is_frontend && included["cp-tree.h"]) print "cxx"
    else if (is_frontend) { if (included["c-tree.h"] || included["c-common.h"] || included["c-family/c-common.h"]) print "c" }
    else if (included["analyzer/region-model.h"]) print "analyzer"
    else if (included["backend.h"] || included["tree.h"] || included["rtl.h"]) print "middle"
  }' "$source")

# The precompiled header has extra declarations that conflict with a few files. Those are retried without it.
if [ -f "pch/$header.pch" ]; then
  $HOST_CLANG -include-pch "pch/$header.pch" "$@" 2>/dev/null && exit
  echo "$source does not compile with the precompiled $header header"
fi
# shellcheck disable=SC2086 # HOST_CLANG may contain flags
exec $HOST_CLANG "$@"
