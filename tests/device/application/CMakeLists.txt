cmake_minimum_required(VERSION 3.18)
project(application C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)

add_executable(application main.cc)
target_link_libraries(application OpenSSL::Crypto SQLite::SQLite3 Threads::Threads ${YAML_CPP_LIBRARIES})
