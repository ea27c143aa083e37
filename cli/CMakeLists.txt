file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(dicemill ${sources})
target_link_libraries(dicemill PRIVATE dicemill_broker dicemill_worker dicemill_monitor dicemill_map
  dicemill_launch CLI11::CLI11)
