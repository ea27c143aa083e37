dicemill_part(kernels USES base
  LIBRARIES TBB::tbb OpenCL::OpenCL dicemill_msgpack ${CMAKE_DL_LIBS})
target_compile_definitions(dicemill_kernels PRIVATE CL_HPP_TARGET_OPENCL_VERSION=120
  CL_HPP_MINIMUM_OPENCL_VERSION=120 CL_HPP_ENABLE_EXCEPTIONS)

# Below this level gcc hardly vectorises.
set_source_files_properties(points.cpp surrogate.cpp inputs/input_map.cpp PROPERTIES COMPILE_OPTIONS
  "-O3;-fno-math-errno;-fno-trapping-math")

# The program carries the portable C, which it compiles around each model.
file(GLOB_RECURSE portable CONFIGURE_DEPENDS portable/*.h portable/*.c)
add_custom_command(OUTPUT portable_files.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/portable
          -DOUTPUT=portable_files.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${portable} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
target_sources(dicemill_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/portable_files.cpp)
