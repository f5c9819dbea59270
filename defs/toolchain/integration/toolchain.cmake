# cmake --toolchain THIS_FILE
get_filename_component(_toolchain "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
get_filename_component(_toolchain_real "${_toolchain}" REALPATH)

# CMake caches the compiler and this file's path, so an existing build directory cannot follow a change of toolchain.
# Fail if this path now resolves to another toolchain, or if the environment selects another one.
set(_toolchain_current "${_toolchain_real}")
if(NOT "$ENV{TCSTORE_TOOLCHAIN}" STREQUAL "")
  get_filename_component(_toolchain_current "$ENV{TCSTORE_TOOLCHAIN}" REALPATH)
endif()
if(NOT CMAKE_SCRIPT_MODE_FILE)
  # A mismatch in the first run means that the user selected this file explicitly.
  string(COMPARE EQUAL "${_toolchain_current}" "${_toolchain_real}" _toolchain_is_current)
  set(TCSTORE_CHECK_TOOLCHAIN ${_toolchain_is_current} CACHE BOOL "Fail if the environment selects another toolchain")
  if(NOT DEFINED TCSTORE_CONFIGURED_TOOLCHAIN)
    set(TCSTORE_CONFIGURED_TOOLCHAIN "${_toolchain_real}" CACHE INTERNAL "")
  endif()
endif()
if(NOT TCSTORE_CHECK_TOOLCHAIN OR NOT _toolchain_real STREQUAL TCSTORE_CONFIGURED_TOOLCHAIN)
  set(_toolchain_current "${_toolchain_real}")
endif()
if(DEFINED TCSTORE_CONFIGURED_TOOLCHAIN AND NOT _toolchain_current STREQUAL TCSTORE_CONFIGURED_TOOLCHAIN)
  message(FATAL_ERROR
    " build directory ${CMAKE_BINARY_DIR} was configured with a different toolchain\n"
    "   configured: ${TCSTORE_CONFIGURED_TOOLCHAIN}\n"
    "   current:    ${_toolchain_current}\n"
    " hint: repeat your configure command with `cmake --fresh`, or use a new build directory")
endif()

# Retargeting a symlink such as `result` changes no mtime, so every build runs the check above as a script.
get_property(_toolchain_in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT _toolchain STREQUAL _toolchain_real AND NOT CMAKE_SCRIPT_MODE_FILE AND NOT _toolchain_in_try_compile
    AND NOT TARGET tcstore-check-toolchain)
  add_custom_target(tcstore-check-toolchain ALL VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DTCSTORE_CONFIGURED_TOOLCHAIN=${_toolchain_real}" -P "${CMAKE_CURRENT_LIST_FILE}")
endif()

set(CMAKE_SYSTEM_NAME @CMAKE_SYSTEM@)
set(CMAKE_SYSTEM_PROCESSOR @ARCH@)

# CMake finds binutils in the compiler's directory.
set(CMAKE_C_COMPILER "${_toolchain}/bin/@CC@@EXE@")
set(CMAKE_CXX_COMPILER "${_toolchain}/bin/@CXX@@EXE@")
set(PKG_CONFIG_EXECUTABLE "${_toolchain}/bin/@TRIPLE@-pkg-config" CACHE FILEPATH "pkg-config for the target")
if(CMAKE_SYSTEM_NAME STREQUAL "Windows")
  set(CMAKE_RC_COMPILER "${_toolchain}/bin/@TRIPLE@-windres@EXE@")
elseif(CMAKE_SYSTEM_NAME STREQUAL "Generic" AND NOT DEFINED CMAKE_TRY_COMPILE_TARGET_TYPE)
  # Firmware may not link without the project's startup code and linker script.
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
endif()

# CMake passes a user's CMAKE_SYSROOT on to try_compile, which reads this file again.
if(NOT CMAKE_SYSROOT)
  set(CMAKE_SYSROOT "${_toolchain}/@TRIPLE@/sysroot")
elseif(NOT CMAKE_SYSROOT STREQUAL "${_toolchain}/@TRIPLE@/sysroot")
  set(ENV{TCSTORE_SYSROOT} "${CMAKE_SYSROOT}")
endif()
# CMake detects the multiarch directory only if the compiler's library search path has one.
if(NOT DEFINED CMAKE_LIBRARY_ARCHITECTURE AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(CMAKE_LIBRARY_ARCHITECTURE "@MULTIARCH@")
endif()

# Search the build machine for programs, and only the sysroot and the project's roots for everything else.
list(APPEND CMAKE_SYSTEM_PREFIX_PATH /usr)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(_kind LIBRARY INCLUDE PACKAGE)
  if(NOT DEFINED CMAKE_FIND_ROOT_PATH_MODE_${_kind})
    set(CMAKE_FIND_ROOT_PATH_MODE_${_kind} ONLY)
  endif()
endforeach()
