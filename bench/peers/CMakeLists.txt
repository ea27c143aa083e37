add_executable(bench_floor floor.cpp)
target_link_libraries(bench_floor PRIVATE dicemill_base PkgConfig::zmq)
