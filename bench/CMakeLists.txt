# The peers get the best that the compiler can do for this CPU.
add_library(bench_peers STATIC gsl_peers.cpp cuba_peer.cpp)
target_compile_options(bench_peers PRIVATE -O3 -march=native -ffp-contract=fast -fno-math-errno)
target_include_directories(bench_peers PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_peers PRIVATE GSL::gsl ${CMAKE_DL_LIBS})

add_executable(bench_speed speed.cpp timed_run.cpp)
target_link_libraries(bench_speed PRIVATE bench_peers test_support dicemill_sampler
  nlohmann_json::nlohmann_json)
add_dependencies(bench_speed dicemill)

add_executable(bench_small small.cpp)
target_link_libraries(bench_small PRIVATE test_support dicemill::dicemill
  nlohmann_json::nlohmann_json)
add_dependencies(bench_small dicemill)

add_executable(bench_accuracy accuracy.cpp)
target_link_libraries(bench_accuracy PRIVATE bench_peers dicemill_sampler)
target_compile_definitions(bench_accuracy PRIVATE DICEMILL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(bench_suite suite.cpp)
target_link_libraries(bench_suite PRIVATE dicemill_sampler CLI11::CLI11)
target_compile_definitions(bench_suite PRIVATE DICEMILL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(bench_owner owner.cpp)
target_link_libraries(bench_owner PRIVATE test_support dicemill_worker)
add_dependencies(bench_owner dicemill)

add_executable(bench_channels channels.cpp ${PROJECT_SOURCE_DIR}/tests/faults/hosts.cpp)
target_link_libraries(bench_channels PRIVATE test_support dicemill_worker dicemill_client)
add_dependencies(bench_channels dicemill)

add_executable(bench_faults faults.cpp)
target_link_libraries(bench_faults PRIVATE test_support dicemill_worker dicemill_client)
target_compile_definitions(bench_faults PRIVATE FAKE_EXECUTOR="$<TARGET_FILE:fake_executor>")
add_dependencies(bench_faults fake_executor dicemill)

add_executable(bench_audits audits.cpp)
target_link_libraries(bench_audits PRIVATE test_support nlohmann_json::nlohmann_json)
add_dependencies(bench_audits dicemill)

add_executable(bench_ledger ledger.cpp)
target_link_libraries(bench_ledger PRIVATE test_support dicemill_views dicemill::dicemill)
add_dependencies(bench_ledger dicemill)

foreach(name map files)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE test_support dicemill_map)
  add_dependencies(bench_${name} dicemill)
endforeach()

foreach(folder peers tasks scale opencl)
  add_subdirectory(${folder})
endforeach()
