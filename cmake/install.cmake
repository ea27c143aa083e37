# Two components: `runtime` is the program, and `library` is what find_package(dicemill) reads.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/dicemill)
set_target_properties(dicemill PROPERTIES EXPORT_NAME program)
# Building the program is enough to install everything.
add_dependencies(dicemill dicemill_api)

install(TARGETS dicemill dicemill_public dicemill_api dicemill_map dicemill_sampler dicemill_client dicemill_input
                dicemill_programs dicemill_kernels dicemill_protocol dicemill_base dicemill_msgpack
  EXPORT dicemill-targets
  RUNTIME COMPONENT runtime
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/dicemill COMPONENT library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/dicemill TYPE INCLUDE COMPONENT library)
install(EXPORT dicemill-targets NAMESPACE dicemill:: DESTINATION ${package_folder} COMPONENT library)

write_basic_package_version_file(dicemill-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/dicemill-config.cmake cmake/dependencies.cmake
              ${PROJECT_BINARY_DIR}/dicemill-config-version.cmake
  DESTINATION ${package_folder} COMPONENT library)
