# Builds the libraries that GCC's programs link, in parallel. This replaces GCC's top-level Makefile,
# which would build two of them twice.

configure_library = mkdir -p $@ && cd $@ && $(CONFIG_SHELL) /src/gcc/$@/configure \
  --build=$(BUILD) --host=$(HOST) --target=$(TARGET) --disable-nls --disable-multilib --disable-shared
# Per-function sections let --gc-sections drop unused code.
library_flags = -O2 -w -ffunction-sections -fdata-sections
libraries = libiberty libcpp libdecnumber libbacktrace libcody zlib

.PHONY: all $(libraries)
all: $(libraries)

# libcpp and libcody are C++, which Clang compiles faster than g++.
$(libraries):
	$(configure_library) --disable-dependency-tracking CFLAGS='$(library_flags)' CXXFLAGS='$(library_flags)'
	$(MAKE) -C $@ $(if $(filter libcpp libcody,$@),CXX='$(HOST_CLANG) -w')
