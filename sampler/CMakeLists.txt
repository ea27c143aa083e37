dicemill_part(sampler USES client programs input
  LIBRARIES nlohmann_json::nlohmann_json SQLite::SQLite3 PkgConfig::zstd)

# Below this level gcc hardly vectorises.
set_source_files_properties(methods/cluster_fit.cpp search/weights.cpp estimates/kernel_fit.cpp
  search/probes.cpp search/space.cpp statistics/surrogate_fit.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math")
