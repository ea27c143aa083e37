dicemill_part(protocol USES base LIBRARIES PkgConfig::zmq PkgConfig::zstd dicemill_msgpack)
