dicemill_part(protocol USES base LIBRARIES PkgConfig::zmq PkgConfig::zstd msgpack_headers)
