add_executable(bench_floor floor.cpp)
target_link_libraries(bench_floor PRIVATE dicemill_base PkgConfig::zmq)

# Static, so that it starts as quickly as a program can.
add_executable(spin_task spin.c)
target_link_options(spin_task PRIVATE -static)

pkg_check_modules(ompi QUIET IMPORTED_TARGET ompi-c)
if(ompi_FOUND)
  add_executable(bench_mpi mpi_farm.c)
  target_link_libraries(bench_mpi PRIVATE PkgConfig::ompi)
endif()
