dicemill_part(worker USES protocol programs LIBRARIES nlohmann_json::nlohmann_json PkgConfig::seccomp)
