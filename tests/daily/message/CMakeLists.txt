cmake_minimum_required(VERSION 3.21)
project(message C)
add_executable(main main.c)
