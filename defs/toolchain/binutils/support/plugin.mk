# Builds GCC's LTO plugin in parallel with configuring the rest of binutils. lto-plugin.o is linked into
# the multi-call binary. GCC requires liblto_plugin.so to exist, and third-party linkers load it.

gcc_version = $(file < /src/gcc/gcc/BASE-VER)
# The -D options replace the config.h that the plugin's configure script would generate.
plugin_flags = -O2 -fPIC -I/src/gcc/include -DBASE_VERSION='"$(gcc_version)"' \
  -D_GNU_SOURCE -DHAVE_STDINT_H -DHAVE_SYS_WAIT_H -DHAVE_PTHREAD_LOCKING

.PHONY: all configure-remaining libiberty
all: liblto_plugin.so configure-remaining

configure-remaining:
	$(MAKE) -o configure-libiberty configure-host

# -fPIC is required because libiberty is linked into the shared plugin.
libiberty:
	$(MAKE) configure-libiberty
	$(MAKE) -C libiberty CFLAGS='$(cflags) -fPIC'

liblto_plugin.so: libiberty
	$(HOST_PREFIX)gcc $(plugin_flags) -c /src/gcc/lto-plugin/lto-plugin.c
	$(HOST_PREFIX)gcc -shared -o $@ lto-plugin.o libiberty/libiberty.a \
	  -Wl,--gc-sections,--version-script=/src/gcc/lto-plugin/lto-plugin.map
