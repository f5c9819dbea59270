# shellcheck shell=bash
# dash starts several times faster than bash. CFLAGS omits the default -g, because outputs are stripped.
CONFIG_SHELL=/bin/dash CFLAGS=-O2 CXXFLAGS=-O2 dash ./configure --prefix=/usr --libdir="$libdir" --sysconfdir=/etc \
  --enable-static --enable-shared="$SHARED" --disable-dependency-tracking "${flags[@]}"
make
make install DESTDIR="$DESTDIR"
