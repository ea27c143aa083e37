cmake_minimum_required(VERSION 3.25)
project(median LANGUAGES CXX)

find_package(dicemill REQUIRED)

add_executable(median median.cpp)
target_link_libraries(median PRIVATE dicemill::dicemill)
