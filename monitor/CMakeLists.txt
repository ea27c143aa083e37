dicemill_part(monitor USES client sampler LIBRARIES PkgConfig::ncurses)
# The macros of ncurses have everyday names.
set_source_files_properties(top/terminal.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
