# Included after a binutils subdirectory's Makefile. Links each PROGRAM into a relocatable object,
# PROGRAM.part, whose only global symbol is main, renamed to main_PROGRAM.
# ld -d allocates common symbols, so that objcopy can make them local.

parts: $(addsuffix .part,$(bin_PROGRAMS) $(filter %-new cxxfilt,$(noinst_PROGRAMS)))

%.part: automake_name = $(subst -,_,$*)
%.part:
	$(HOST_PREFIX)ld -r -d -o $@ $(sort $($(automake_name)_OBJECTS) $(filter %.o,$($(automake_name)_LDADD)))
	$(HOST_PREFIX)objcopy --redefine-sym main=main_$(automake_name) --keep-global-symbol main_$(automake_name) $@
