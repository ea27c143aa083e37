add_executable(bench_task_server server.cpp)
target_include_directories(bench_task_server PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(bench_task_server PRIVATE fmt::fmt)

add_executable(bench_tasks tasks.cpp)
target_link_libraries(bench_tasks PRIVATE test_support dicemill::dicemill)
target_compile_definitions(bench_tasks PRIVATE TASK_SERVER="$<TARGET_FILE:bench_task_server>")
add_dependencies(bench_tasks bench_task_server)
