# What find_package(dicemill) reads. It defines dicemill::dicemill and dicemill::program.
if(TARGET dicemill::dicemill)
  return()
endif()

# The library is static, so its users link what it does.
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/dicemill-targets.cmake)

set_property(TARGET dicemill::dicemill APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS
  DICEMILL_INSTALLED_PROGRAM="$<TARGET_FILE:dicemill::program>")
