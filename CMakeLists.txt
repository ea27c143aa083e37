cmake_minimum_required(VERSION 3.25)
if(SKBUILD)
  include(cmake/pip_advice.cmake)
endif()
project(dicemill VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# The library goes into shared objects too, such as Python's module.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(DICEMILL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DICEMILL_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(DICEMILL_PYTHON "Build the Python module, for which Python needs nanobind" OFF)
option(DICEMILL_FUZZ "Link the libFuzzer target; set by the preset that scripts/fuzz uses" OFF)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
else()
  # These hold for our folders only. No preset is read here, and a parent's -ffast-math would
  # change the bits.
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)
  add_compile_options(-fno-fast-math)
  add_link_options(-fno-fast-math)
endif()

# Contraction would let the compiler fuse a * b + c on some CPUs only, and so change the bits.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
# In a unity build gcc takes every .cpp file for a header, whose anonymous types could clash.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

include(cmake/dependencies.cmake)
include(cmake/parts.cmake)

pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)

# Debian's CMake package for msgpack insists on Boost, which the headers do not need.
find_path(MSGPACK_INCLUDE_DIR msgpack.hpp REQUIRED)
add_library(dicemill_msgpack INTERFACE)
target_include_directories(dicemill_msgpack SYSTEM INTERFACE ${MSGPACK_INCLUDE_DIR})
target_compile_definitions(dicemill_msgpack INTERFACE MSGPACK_NO_BOOST)

foreach(part common/base common/input common/protocol common/client kernels programs broker worker
             sampler api/map api service cli/ssh cli)
  add_subdirectory(${part})
endforeach()
add_executable(dicemill::program ALIAS dicemill)

if(DICEMILL_PYTHON)
  add_subdirectory(api/python)
endif()

if(DICEMILL_INSTALL)
  include(cmake/install.cmake)
endif()

if(DICEMILL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  find_package(GSL QUIET)
  if(GSL_FOUND)
    add_subdirectory(bench)
  endif()
endif()
