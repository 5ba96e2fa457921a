cmake_minimum_required(VERSION 3.18...3.31)
project(textgauge LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

# NOMINSIZE: nanobind would otherwise optimise for size.
nanobind_add_module(_native NOMINSIZE native/module.cpp)
target_link_libraries(_native PRIVATE Threads::Threads)
if(MSVC)
  target_compile_options(_native PRIVATE /utf-8 /bigobj)
else()
  # On Arm a fused multiply-add would round otherwise than the Python kernels do.
  target_compile_options(_native PRIVATE -Wall -Wextra -ffp-contract=off)
endif()
# GCC's budget for inlining is shared by all the kernels, and by default it runs out before their inner loops.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(_native PRIVATE --param=inline-unit-growth=150)
endif()

install(TARGETS _native LIBRARY DESTINATION textgauge)
