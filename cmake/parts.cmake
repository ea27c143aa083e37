# One library per folder, from all its sources or from those that SOURCES match.
# Each folder's tests link that library alone, so a
# call into a folder that is not among USES fails to link.
function(dicemill_part name)
  cmake_parse_arguments(PART "" "" "SOURCES;USES;LIBRARIES" ${ARGN})
  if(PART_SOURCES)
    file(GLOB sources CONFIGURE_DEPENDS ${PART_SOURCES})
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(dicemill_${name} STATIC ${sources})
  list(TRANSFORM PART_USES PREPEND dicemill_)
  target_include_directories(dicemill_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(dicemill_${name} PUBLIC ${PART_USES} ${PART_LIBRARIES})
endfunction()
