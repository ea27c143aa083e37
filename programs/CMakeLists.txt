dicemill_part(programs USES kernels LIBRARIES nlohmann_json::nlohmann_json Threads::Threads)
