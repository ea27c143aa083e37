find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
find_package(OpenCL REQUIRED)
find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(SQLite3 REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/random/detail/sobol_table.hpp REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
# zmq.h needs none of the headers of libzmq's own dependencies. CMake 3.25 words their flags in one
# way at first and in another from its cache, so that a second build would compile everything again.
set_target_properties(PkgConfig::zmq PROPERTIES
  INTERFACE_COMPILE_OPTIONS "" INTERFACE_INCLUDE_DIRECTORIES "${zmq_INCLUDEDIR}")
