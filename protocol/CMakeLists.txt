dicemill_part(protocol USES base LIBRARIES PkgConfig::zmq msgpack_headers)
