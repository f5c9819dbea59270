# Builds GCC's target libraries in parallel with an installed compiler. Each library is configured
# separately in /build/TARGET/NAME, the layout that GCC's top-level Makefile uses.

define newline


endef
# CONFIGURE_FLAGS has one flag per line. Quote each line for the shell.
quoted_flags = $(if $(value CONFIGURE_FLAGS),'$(subst $(newline),' ',$(subst ','\'',$(value CONFIGURE_FLAGS)))')

# -ffile-prefix-map keeps sandbox paths out of __FILE__, and so out of users' programs.
target_flags = -O2 -ffile-prefix-map=/src/= -ffile-prefix-map=/build/= -ffile-prefix-map=/target/=/ -ffile-prefix-map=/tools/=
# g++ predefines _GNU_SOURCE on Linux.
gnu_source = $(if $(findstring linux,$(TARGET)),-D_GNU_SOURCE)
# libgcc's build copies libgcc and the startup objects to /build/gcc.
driver_flags = --sysroot=/target -B/build/gcc/
# CXX is the C driver, because g++ would link libstdc++ before it exists.
compiler_variables = CC='$(TARGET)-gcc $(driver_flags)' CFLAGS='$(target_flags)' CXXFLAGS='$(target_flags) $(gnu_source)' \
  CXX='$(TARGET)-gcc $(driver_flags) -shared-libgcc -nostdinc++'
configure_library = mkdir -p $(TARGET)/$(1) && cd $(TARGET)/$(1) && $(CONFIG_SHELL) /src/gcc/$(basename $(1))/configure \
  --build=$(BUILD) --host=$(TARGET) --target=$(TARGET) --with-cross-host=$(BUILD) --with-target-subdir=$(TARGET) \
  --prefix=$(PREFIX) --disable-multilib --disable-nls --disable-dependency-tracking $(compiler_variables) $(quoted_flags)
make_staged = $(MAKE) -C $(TARGET)/$(1) DESTDIR=/build/staged MAKEINFO=true

.PHONY: static runtime libgcc $(LIBRARIES)

# libc needs neither gcov nor decimal floating point, which is most of libgcc's code.
static: libgcc_options = --disable-shared --disable-gcov --disable-decimal-float libgcc_cv_dfp=no
static: libgcc
runtime: libgcc $(LIBRARIES)

# An empty LIBGCC2_DEBUG_CFLAGS omits debug information.
libgcc:
	mkdir -p gcc/include && cp /src/compiler/* gcc && cp -f /src/configuration/auto-host.h gcc
	$(call configure_library,libgcc) $(libgcc_options)
	$(MAKE) -C $(TARGET)/libgcc LIBGCC2_DEBUG_CFLAGS=
	$(call make_staged,libgcc) install

# libstdc++'s configure requires this file of the manual, which is not unpacked. It searches the build
# directory before the source directory.
create_manual_placeholder = $(if $(filter libstdc++%,$@),install -D /dev/null $(TARGET)/$@/doc/xsl/customization.xsl.in)
# A shared library may link the static libraries. libstdc++'s are always position-independent.
pic_option = $(if $(filter libstdc++%,$@),,--with-pic)
define build_library
$(create_manual_placeholder)
$(call configure_library,$@) --disable-libstdcxx-pch --disable-werror $(pic_option)
$(MAKE) -C $(TARGET)/$@ MAKEINFO=true
endef

# libstdc++ needs libgcc's gthr-default.h. Without it, configure disables threads and reports no error.
$(filter-out %.nano,$(LIBRARIES)): libgcc
	+$(build_library)
	$(call make_staged,$@) install

# The size-optimised libraries that nano.specs links. `private` stops libgcc from inheriting the flags.
libstdc++-v3.nano: private target_flags += -Os -fno-exceptions -isystem /target/usr/include/newlib-nano
libstdc++-v3.nano: libgcc
	+$(build_library)
	install -D -m 644 $(TARGET)/$@/src/.libs/libstdc++.a staged$(PREFIX)/$(TARGET)/lib/libstdc++_nano.a
	install -D -m 644 $(TARGET)/$@/libsupc++/.libs/libsupc++.a staged$(PREFIX)/$(TARGET)/lib/libsupc++_nano.a
