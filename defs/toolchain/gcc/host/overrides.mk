# Included after gcc/Makefile. GCC is configured with g++, which starts faster, and compiled with
# Clang, which compiles faster.

# configure strips -O2 from CXXFLAGS and expects the top-level Makefile to pass it again.
# GCC's loops mostly traverse pointers, so unrolling and vectorising only add compile time and code size.
CXXFLAGS = -O2 -fno-unroll-loops -fno-vectorize -fno-slp-vectorize
# Unwind tables are 10% of the executable, and a stripped executable cannot print a useful backtrace.
NOEXCEPTION_FLAGS = -fno-exceptions -fno-rtti -fno-asynchronous-unwind-tables -w -ffunction-sections -fdata-sections

COMPILER = sh /src/support/cxx.sh
COMPILE = $(COMPILE.base)
POSTCOMPILE =
LINKER = $(HOST_CLANG)
# Link statically, so that the executables do not depend on the host's libc. --threads=1 keeps LLD within
# its make job slot. --wrap=mmap redirects mmap to heap.cc.
LDFLAGS = -w -static -no-pie -fuse-ld=lld -Wl,--gc-sections,--icf=safe,--threads=1,--wrap=mmap $(tcstore_objects)
tcstore_objects = heap.o iconv.o
libcommon.a: | $(tcstore_objects)
$(tcstore_objects): %.o: /src/support/%.cc
	$(HOST_CLANG) -O2 -c -o $@ $<
# The generator programs run for seconds, so -O2 would cost more time than it saves.
COMPILER_FOR_BUILD = clang++
LINKER_FOR_BUILD = clang++
BUILD_COMPILERFLAGS += -w -O1
BUILD_LDFLAGS = -w -fuse-ld=lld -no-pie

pch/port.pch pch/middle.pch pch/analyzer.pch: pch_defines =
pch/c.pch pch/cxx.pch: pch_defines = -DIN_GCC_FRONTEND
# Precompiled headers are only an optimisation, so errors from a GCC version with other headers are ignored.
pch/%.pch: /src/support/pch/%.h | $(generated_files)
	@mkdir -p pch
	-$(HOST_CLANG) -x c++-header -fpch-instantiate-templates $(pch_defines) $(ALL_COMPILERFLAGS) $(ALL_CPPFLAGS) -o $@ $<

$(OBJS) $(C_OBJS) $(CXX_OBJS) $(LTO_OBJS): | pch/middle.pch pch/port.pch pch/analyzer.pch pch/c.pch
$(filter cp/%,$(CXX_OBJS)): | pch/cxx.pch

# driver/main.cc includes gcc.cc and replaces gcc-main.cc.
GCC_OBJS := $(filter-out gcc-main.o,$(GCC_OBJS))
gcc.o: /src/support/driver/main.cc
	$(COMPILE) -iquote $(<D) $<

# In a Canadian cross the driver cannot run on the build machine. The Makefile would only run it to dump
# the specs, which are unused, and to query per-multilib header directories.
GCC_FOR_TARGET = false
specs: ; touch $@

# Skip the check of tm.texi: Debian's tarball omits the manuals.
s-tm-texi: ; touch $@

# GCC names the multiarch directories of only some targets. On Arm it also needs --with-float, which the driver
# reads from the profile's defaults instead.
MULTIARCH_DIRNAME = $(call if_multiarch,$(MULTIARCH))
ifneq ($(findstring -musl,$(MULTIARCH)),)
MULTILIB_OSDIRNAMES := $(subst -gnu,-musl,$(MULTILIB_OSDIRNAMES))
endif
