dicemill_part(worker USES protocol kernels LIBRARIES nlohmann_json::nlohmann_json PkgConfig::seccomp)
