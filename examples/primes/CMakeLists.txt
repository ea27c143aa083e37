cmake_minimum_required(VERSION 3.25)
project(primes LANGUAGES CXX)

find_package(dicemill REQUIRED)

add_executable(primes primes.cpp)
target_link_libraries(primes PRIVATE dicemill::dicemill)

# The server needs only the header, so workers need none of the library's own libraries for it.
add_executable(test-prime test_prime.cpp)
target_include_directories(test-prime PRIVATE
  $<TARGET_PROPERTY:dicemill::dicemill,INTERFACE_INCLUDE_DIRECTORIES>)
