find_package(doctest REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
# The benchmarks link the rest, without doctest.
set_source_files_properties(support/main.cpp support/skip.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(test_support PUBLIC doctest::doctest dicemill_base)
target_compile_definitions(test_support PUBLIC
  DICEMILL_PROGRAM="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/dicemill"
  DICEMILL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# These start first, so that the short tests fill the gaps at the end.
set(slow_folders cli service farm faults kernels api)

# A case that cannot run adds a line to this list (support/skip.hpp), and its file's other cases
# still count. After any choice of tests, `skips` judges the list, and ctest prints it.
set(skip_list ${CMAKE_CURRENT_BINARY_DIR}/skipped.txt)
add_test(NAME skips COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-skips ${skip_list})
set_tests_properties(skips PROPERTIES FIXTURES_CLEANUP skip_list SKIP_RETURN_CODE 77)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake @ONLY CONTENT [[
set(CTEST_CUSTOM_PRE_TEST "cp /dev/null \"@skip_list@\"")
set(CTEST_CUSTOM_POST_TEST "sed \"s/^/Skipped: /\" \"@skip_list@\"")
]])

# One test program per folder; the arguments are what it links. Each *_test.cpp is a test of its
# own to ctest, such as cli/resume, so that a long program is spread over the cores. Its cases in the
# suite "long" make another, such as cli/run/long, which only `ctest -C long` has.
function(dicemill_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_support ${ARGN})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
  foreach(source IN LISTS sources)
    string(REGEX REPLACE ".*/(.*)_test\\.cpp$" "${name}/\\1" test ${source})
    set(command test_${name} --source-file=*/${test}_test.cpp)
    file(READ ${source} text)
    string(REGEX MATCHALL "TEST_CASE" cases "${text}")
    string(REGEX MATCHALL "test_suite\\(\"long\"\\)" long_cases "${text}")
    list(LENGTH cases count)
    list(LENGTH long_cases long_count)
    set(tests)
    if(long_count EQUAL 0 OR count GREATER long_count)
      add_test(NAME ${test} COMMAND ${command} --test-suite-exclude=long)
      list(APPEND tests ${test})
    endif()
    if(long_cases)
      add_test(NAME ${test}/long COMMAND ${command} --test-suite=long CONFIGURATIONS long)
      list(APPEND tests ${test}/long)
    endif()
    set_tests_properties(${tests} PROPERTIES TIMEOUT 900 FAIL_REGULAR_EXPRESSION "test cases: +0 "
      FIXTURES_REQUIRED skip_list ENVIRONMENT DICEMILL_SKIP_LIST=${skip_list})
    if(name IN_LIST slow_folders)
      set_tests_properties(${tests} PROPERTIES COST 10)
    endif()
  endforeach()
endfunction()

if(DICEMILL_PYTHON)
  find_package(Python REQUIRED)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} python/*_test.py)
  foreach(source IN LISTS sources)
    string(REGEX REPLACE "_test\\.py$" "" test ${source})
    add_test(NAME ${test} COMMAND ${Python_EXECUTABLE} -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    set_tests_properties(${test} PROPERTIES TIMEOUT 900 FIXTURES_REQUIRED skip_list
      ENVIRONMENT "DICEMILL_SKIP_LIST=${skip_list};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  endforeach()
endif()

foreach(part base protocol kernels programs broker worker client sampler)
  dicemill_test(${part} dicemill_${part})
endforeach()
dicemill_test(map dicemill_map)
add_dependencies(test_map dicemill)
add_dependencies(test_sampler dicemill)
foreach(view top hosts imbalance ledger report)
  dicemill_test(${view} dicemill_views dicemill_broker dicemill_worker)
  if(TARGET test_${view})
    target_compile_definitions(test_${view} PRIVATE FAKE_EXECUTOR="$<TARGET_FILE:fake_executor>")
    add_dependencies(test_${view} dicemill fake_executor)
  endif()
endforeach()
dicemill_test(math ${MPFR_LIBRARY})
dicemill_test(simulator dicemill_broker dicemill_client dicemill_worker)
dicemill_test(cli nlohmann_json::nlohmann_json)
dicemill_test(service dicemill_service dicemill_views)
add_dependencies(test_service dicemill)

add_library(fake_nvml MODULE worker/fake/nvml.cpp)
target_compile_definitions(test_worker PRIVATE FAKE_NVML="$<TARGET_FILE:fake_nvml>")
add_dependencies(test_worker fake_nvml)

# Users' programs load it too, so the sanitizers stay out of it.
add_library(fake_gpu_driver MODULE worker/fake/gpu_driver.cpp)
target_include_directories(fake_gpu_driver SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_compile_options(fake_gpu_driver PRIVATE -fno-sanitize=all)
target_link_options(fake_gpu_driver PRIVATE -fno-sanitize=all)
foreach(user test_cli test_worker)
  target_compile_definitions(${user} PRIVATE FAKE_GPU_DRIVER="$<TARGET_FILE:fake_gpu_driver>")
  add_dependencies(${user} fake_gpu_driver dicemill)
endforeach()

# A broker, workers and clients together over real sockets, with scripted work in place of models.
add_executable(fake_executor farm/fake/executor.cpp)
target_link_libraries(fake_executor PRIVATE dicemill_worker)
set_target_properties(fake_executor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
dicemill_test(farm dicemill_broker dicemill_worker dicemill_client)
target_compile_definitions(test_farm PRIVATE FAKE_EXECUTOR="$<TARGET_FILE:fake_executor>")
add_dependencies(test_farm fake_executor)

# The same, and real processes, under churn and among peers that break the protocol.
dicemill_test(faults dicemill_broker dicemill_worker dicemill_client)
target_compile_definitions(test_faults PRIVATE FAKE_EXECUTOR="$<TARGET_FILE:fake_executor>")
add_dependencies(test_faults fake_executor dicemill)

# Other builds only compile the fuzzer's target, for the warnings and for clang-tidy.
if(DICEMILL_FUZZ)
  add_executable(fuzz_messages faults/fuzz/fuzz_messages.cpp faults/odd_messages.cpp)
  target_link_options(fuzz_messages PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzz_messages OBJECT faults/fuzz/fuzz_messages.cpp)
endif()
target_link_libraries(fuzz_messages PRIVATE dicemill_broker)

# Real runs on a farm in which one device is wrong.
add_executable(wrong_executor audit/wrong/executor.cpp)
target_link_libraries(wrong_executor PRIVATE dicemill_worker)
set_target_properties(wrong_executor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
dicemill_test(audit dicemill_sampler dicemill_worker nlohmann_json::nlohmann_json)
target_compile_definitions(test_audit PRIVATE WRONG_EXECUTOR="$<TARGET_FILE:wrong_executor>")
add_dependencies(test_audit wrong_executor dicemill)

# The library as users see it: installed, with the example built against it by the same compiler.
dicemill_test(api dicemill::dicemill)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
target_compile_definitions(test_api PRIVATE CMAKE_PROGRAM="${CMAKE_COMMAND}"
  BUILD_DIR="${PROJECT_BINARY_DIR}" COMPILER="${CMAKE_CXX_COMPILER}"
  COMPILER_FLAGS="${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")
add_dependencies(test_api dicemill)

# Here the examples get the project's warnings, and a compile command for clang-tidy.
add_library(example_median OBJECT ${PROJECT_SOURCE_DIR}/examples/median/median.cpp)
target_link_libraries(example_median PRIVATE dicemill::dicemill)
add_library(example_fit OBJECT ${PROJECT_SOURCE_DIR}/examples/fit/fit.cpp)
target_link_libraries(example_fit PRIVATE dicemill::dicemill)
add_library(example_primes OBJECT ${PROJECT_SOURCE_DIR}/examples/primes/primes.cpp
  ${PROJECT_SOURCE_DIR}/examples/primes/test_prime.cpp)
target_link_libraries(example_primes PRIVATE dicemill::dicemill)
set_target_properties(example_primes PROPERTIES UNITY_BUILD OFF)

# They stand for users' programs, so the sanitizers stay out of them.
function(dicemill_user_program name source)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
dicemill_user_program(fake_server programs/fake/server.c)
dicemill_user_program(noisy_program programs/fake/noisy.c)
target_compile_definitions(test_cli PRIVATE NOISY_PROGRAM="$<TARGET_FILE:noisy_program>")
add_dependencies(test_cli noisy_program)
foreach(user test_programs test_api test_cli)
  target_compile_definitions(${user} PRIVATE FAKE_SERVER="$<TARGET_FILE:fake_server>")
  add_dependencies(${user} fake_server)
endforeach()
