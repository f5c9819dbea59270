
# Appended to glibc's top-level Makefile: the dependencies between its subdirectories.

# csu and nptl generate headers that the other subdirectories include.
nptl/subdir_lib: csu/subdir_lib
$(addsuffix /subdir_lib,$(filter-out csu nptl,$(subdirs))): nptl/subdir_lib

# On x86-64, __longjmp_chk includes headers that setjmp and misc generate.
debug/subdir_lib: setjmp/subdir_lib misc/subdir_lib

# The dynamic loader links objects from all other subdirectories.
elf/subdir_lib: $(addsuffix /subdir_lib,$(filter-out elf,$(subdirs)))
