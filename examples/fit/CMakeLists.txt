cmake_minimum_required(VERSION 3.25)
project(fit LANGUAGES CXX)

find_package(dicemill REQUIRED)

add_executable(fit fit.cpp)
target_link_libraries(fit PRIVATE dicemill::dicemill)
