dicemill_part(api SOURCES *.cpp USES sampler map)

# What users link. It shows the public headers only, and keeps their sampler's arithmetic the same
# on every CPU.
add_library(dicemill_public INTERFACE)
add_library(dicemill::dicemill ALIAS dicemill_public)
set_target_properties(dicemill_public PROPERTIES EXPORT_NAME dicemill)
target_link_libraries(dicemill_public INTERFACE $<LINK_ONLY:dicemill_api>)
target_include_directories(dicemill_public INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(dicemill_public INTERFACE cxx_std_20)
target_compile_options(dicemill_public INTERFACE -ffp-contract=off)
target_compile_definitions(dicemill_public INTERFACE
  $<BUILD_INTERFACE:DICEMILL_INSTALLED_PROGRAM="$<TARGET_FILE:dicemill>">)
# A private farm runs the program, so whoever builds against the library needs it built.
add_dependencies(dicemill_public dicemill)
