# shellcheck shell=bash
# GCC's Makefile fails to append this line, because its copy of float.h inherits the source's read-only mode.
header=$(echo "$out"/lib/gcc/*/*/include/float.h)
chmod u+w "$header"
echo '#include_next <float.h>' >> "$header"
