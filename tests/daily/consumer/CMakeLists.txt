cmake_minimum_required(VERSION 3.15)
project(consumer C)
find_package(PNG REQUIRED)
find_package(cJSON CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ogg REQUIRED IMPORTED_TARGET ogg)
add_executable(consumer main.c)
target_link_libraries(consumer PNG::PNG cjson PkgConfig::ogg)

# This library exists on the build machine, but not in the sysroot.
find_library(host_library NAMES libtinfo.so.6)
if(host_library)
  message(FATAL_ERROR "find_library returned a library of the build machine")
endif()
