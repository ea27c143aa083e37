# What the commands show is a library, so that tests can reach it.
dicemill_part(views SOURCES imbalance/*.cpp metrics/*.cpp output/*.cpp report/*.cpp top/*.cpp
  USES api LIBRARIES PkgConfig::ncurses)
target_include_directories(dicemill_views SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
# The macros of ncurses have everyday names, and Boost's HTTP is slow to compile.
set_source_files_properties(top/terminal.cpp metrics/page_server.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp doctor/*.cpp flags/*.cpp)
add_executable(dicemill ${sources})
target_link_libraries(dicemill PRIVATE dicemill_broker dicemill_service dicemill_views dicemill_ssh
  CLI11::CLI11)
