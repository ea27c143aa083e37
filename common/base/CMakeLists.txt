dicemill_part(base LIBRARIES fmt::fmt PkgConfig::sodium Threads::Threads)
target_compile_definitions(dicemill_base PUBLIC DICEMILL_VERSION="${PROJECT_VERSION}")
