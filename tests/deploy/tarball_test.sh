#!/usr/bin/env bash
# The tarball joins a farm from a bare container, as an ordinary user, and gives the same bits.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source tests/deploy/common.sh

need_docker
need_base_image

step "making the tarball"
tarball=$(scripts/tarball "$scratch/lent" "$program")
mkdir "$scratch/a folder"
tar --extract --file "$tarball" --strip-components=1 --directory "$scratch/a folder"
unpacked="$scratch/a folder/bin/dicemill"
grep -q 'glibc 2\.[0-9]* or later' "$scratch/a folder/START.txt" || fail "it names no glibc"
for licence in LICENSE licenses/{libzmq5,libtbb12,libcli11-dev,common-licenses/LGPL-3}; do
  [[ -s "$scratch/a folder/$licence" ]] || fail "it lacks $licence"
done

step "with the bundled OpenCL loader, this machine's driver is found"
install_packages tests
ldd "$unpacked" | grep 'a folder/.*/libOpenCL' >/dev/null || fail "the loader is not the bundled one"
job=(examples/slab.toml --rel-error 1e-2)
expected=$(local_bits "${job[@]}")
[[ $(program=$unpacked local_bits "${job[@]}" --device opencl) == "$expected" ]] ||
  fail "OpenCL gave other bits"

step "a worker in a container with nothing installed"
# A network with no way out, on whose gateway the broker listens.
name=dicemill-tarball-$$
docker network create --internal "$name" >/dev/null
at_exit docker network rm "$name"
gateway=$(docker network inspect --format '{{(index .IPAM.Config 0).Gateway}}' "$name")
"$program" broker --listen "$gateway:$((20000 + $$ % 10000))" --state "$scratch/state" >"$scratch/broker.log" 2>&1 &
at_exit kill $!
eventually "the broker has started" "$program" token worker --state "$scratch/state"
"$program" token worker --state "$scratch/state" >"$scratch/lent/token"
chmod a+r "$scratch/lent/token" # for the container's user
DICEMILL_FARM=$("$program" token submit --state "$scratch/state")
export DICEMILL_FARM
chmod -R a+rX "$scratch/lent"

at_exit docker rm --force "$name"
docker run --detach --name "$name" --network "$name" --user 4321:4321 --cap-drop ALL \
  --env HOME='/tmp/my home' --volume "$scratch/lent:/lent:ro" "$base_image" sh -ec '
    if command -v cc || command -v gcc || command -v clang || /sbin/ldconfig -p | grep -e OpenCL -e zmq; then exit 1; fi
    mkdir "$HOME" && cd "$HOME"
    tar -xf /lent/*.tar.gz
    ln -s dicemill-*/bin/dicemill link
    exec ./link worker --farm @/lent/token --name bare --dedicated --threads 1' >/dev/null
settled() {
  docker logs "$name" 2>&1 | grep 'joined the farm' ||
    [[ $(docker inspect --format '{{.State.Running}}' "$name") == false ]]
}
eventually "the worker has joined" settled
docker logs "$name" 2>&1 | grep 'joined the farm' || fail "it ended: $(docker logs "$name" 2>&1)"

step "the slab job"
actual=$(timeout 120 "$program" run --json --run-file "$scratch/farm.run" "${job[@]}" | bits)
[[ $actual == "$expected" ]] || fail "the container gave other bits"

step "users' programs do not inherit the bundled libraries"
seen=$(echo x | timeout 120 "$program" map -- sh -c 'env; ldd /bin/bash' '{}')
[[ $seen == *libtinfo* && $seen != *bundled* ]] || fail "a program saw: $seen"
