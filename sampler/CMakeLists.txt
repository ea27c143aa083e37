dicemill_part(sampler USES client kernels LIBRARIES tomlplusplus::tomlplusplus ${CSV_LIBRARY})
