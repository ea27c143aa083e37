add_executable(bench_opencl opencl.cpp by_hand.cpp ${PROJECT_SOURCE_DIR}/tests/kernels/driver_spy.cpp)
target_link_libraries(bench_opencl PRIVATE dicemill_kernels nlohmann_json::nlohmann_json)
target_compile_definitions(bench_opencl PRIVATE DICEMILL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  $<FILTER:$<TARGET_PROPERTY:dicemill_kernels,COMPILE_DEFINITIONS>,INCLUDE,^CL_HPP>)
