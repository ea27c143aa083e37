add_executable(bench_scale main.cpp crowd.cpp idle.cpp processes.cpp scatter.cpp simulate.cpp
  ${PROJECT_SOURCE_DIR}/tests/simulator/pool.cpp ${PROJECT_SOURCE_DIR}/tests/simulator/world.cpp)
target_link_libraries(bench_scale PRIVATE test_support dicemill_broker dicemill_client
  nlohmann_json::nlohmann_json PkgConfig::zmq)
add_dependencies(bench_scale dicemill)
