#!/bin/sh
# Fills FOLDER with links to PROGRAM and to the libraries that it needs on another machine, laid out
# as its RPATH expects. Both `dicemill launch` and scripts/tarball pack what this makes.
# usage: bundle.sh PROGRAM FOLDER, with absolute paths
set -eu
libraries=$2/lib/dicemill/bundled
mkdir -p "$2/bin" "$libraries"
ln -s "$1" "$2/bin/dicemill"

loaded=$(LD_PRELOAD='' LD_TRACE_LOADED_OBJECTS=1 "$1")
printf '%s\n' "$loaded" | while read -r name arrow place; do
  [ "$arrow" = '=>' ] || continue
  case $name in
    # The host's own C and C++ libraries must be used: its GPU drivers may need newer ones than ours.
    */* | ld-*.so* | libc.so* | libm.so* | libmvec.so* | libdl.so* | libpthread.so* | librt.so*) ;;
    libresolv.so* | libutil.so* | libstdc++.so* | libgcc_s.so*) ;;
    *) ln -s "$(readlink -e "${place% (0x*}")" "$libraries/$name" ;;
  esac
done
