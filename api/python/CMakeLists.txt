find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# With nanobind's own code in a package apart, one build serves every Python from 3.10 on.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS PROTECT_STACK ${sources})
target_link_libraries(_core PRIVATE dicemill_api)
# Other modules in the process may have their own fmt, or their own nlohmann::json.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(_core dicemill)

# With PYTHONPATH=build/python, the package imports as it is laid out in the wheel.
set(package ${PROJECT_BINARY_DIR}/python/dicemill)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB old_links ${package}/*.py)
file(REMOVE ${old_links} ${package}/bin)
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS dicemill/[a-z]* dicemill/_*.py*)
foreach(entry IN LISTS entries CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()

# The wheel's compiled files.
install(TARGETS _core DESTINATION dicemill COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS dicemill DESTINATION dicemill/bin COMPONENT python EXCLUDE_FROM_ALL)

# nanobind defines a package's name on the command line, and clang-tidy takes its hyphen for a minus.
file(CONFIGURE OUTPUT .clang-tidy CONTENT
  "InheritParentConfig: true\nChecks: -bugprone-macro-parentheses\n")
