# Appended to configparms by the libc stage. The libc-extras stage builds the rest.
build-programs = no

# The charset converters of glibc's main gconv-modules file.
ifeq ($(subdir),iconvdata)
override modules = ANSI_X3.110 CP1252 ISO8859-1 ISO8859-15 UNICODE UTF-7 UTF-16 UTF-32
override gen-8bit-gap-modules = cp1252 iso8859-15
override gen-8bit-modules =
override gen-special-modules =
endif
