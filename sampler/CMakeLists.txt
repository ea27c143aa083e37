dicemill_part(sampler USES client kernels LIBRARIES nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus ${CSV_LIBRARY})
