# shellcheck shell=bash
# Its configure is hand-written, and has flags of its own.
[[ $SHARED == yes ]] || flags+=(--static)
CHOST=$TARGET CFLAGS=-O2 ./configure --prefix=/usr --libdir="$libdir" "${flags[@]}"
# This leaves out the examples, which need an operating system.
make install DESTDIR="$DESTDIR"
