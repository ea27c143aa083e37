dicemill_part(kernels USES base LIBRARIES TBB::tbb OpenCL::OpenCL nlohmann_json::nlohmann_json msgpack_headers ${CMAKE_DL_LIBS})
