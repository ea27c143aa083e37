dicemill_part(input USES base LIBRARIES tomlplusplus::tomlplusplus ${CSV_LIBRARY})
