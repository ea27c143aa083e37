#!/usr/bin/env bash
# The .deb in a clean Debian 12: from a worker-only install to a job, and to a purge.
set -euo pipefail
source tests/deploy/common.sh
need_docker
need_base_image

step "packing"
scripts/deb --no-build "$scratch/debs" >/dev/null
container=$(docker run --detach --init "$base_image" sleep 1200)
at_exit docker rm --force "$container"
docker cp "$scratch/debs" "$container:/debs" >/dev/null

inside() { docker exec --env DEBIAN_FRONTEND=noninteractive "$container" bash -euo pipefail -c "$1"; }
as() { docker exec --user "$1" --workdir /tmp "$container" bash -euo pipefail -c "$2"; }
apt() {
  inside "apt-get --yes -o Dpkg::Options::=--force-unsafe-io $*" >"$scratch/apt.log" 2>&1 ||
    fail "apt-get $*: $(tail "$scratch/apt.log")"
}
inside 'rm -f /etc/dpkg/dpkg.cfg.d/docker' # a slim image would not unpack the examples
apt update

step "a plain install brings the compiler, and the library's package can be installed"
apt --simulate install '/debs/dicemill_*.deb'
for tool in clang lld; do
  grep -q "^Inst $tool " "$scratch/apt.log" || fail "a plain install leaves out $tool"
done
apt --simulate install '/debs/*.deb'

step "a worker's install has no compiler, and starts nothing"
apt install --no-install-recommends '/debs/dicemill_*.deb'
inside '! command -v clang' || fail "it brought clang"
[[ $(inside 'dicemill --version') == "$("$program" --version)" ]] || fail "the program does not start"
! docker top "$container" -o pid,comm | grep dicemill || fail "it started something"
[[ -z $(inside 'find /etc/systemd -name "dicemill*"') ]] || fail "it enabled something"

step "the services' users make a farm, and keep their secrets"
inside 'adduser --quiet --disabled-password --comment "" owner
  install -d -m 700 -o dicemill-broker /var/lib/dicemill/broker
  install -d -m 700 -o dicemill-worker /var/cache/dicemill-worker'
state=(--state /var/lib/dicemill/broker)
docker exec --detach --user dicemill-broker "$container" dicemill broker --listen 127.0.0.1 "${state[@]}"
eventually "the broker has started" inside "dicemill token worker ${state[*]} >/etc/dicemill/worker.token"
inside "dicemill token submit ${state[*]} >/home/owner/submit.token"
inside 'chown owner /home/owner/submit.token; chown dicemill-worker /etc/dicemill/worker.token'
as owner '! cat /etc/dicemill/worker.token 2>/dev/null' || fail "others can read the worker's token"
docker exec --detach --user dicemill-worker --env XDG_CACHE_HOME=/var/cache/dicemill-worker "$container" \
  dicemill worker --config /etc/dicemill/worker.toml --farm @/etc/dicemill/worker.token --dedicated
worker_is() { as owner 'dicemill status --farm @/home/owner/submit.token' | grep "1 worker (1 $1)"; }
eventually "the worker has joined" worker_is idle

step "an ordinary user pauses the service's worker"
as owner 'dicemill pause >/dev/null'
eventually "the worker is paused" worker_is paused
as owner 'dicemill unpause >/dev/null'

# What clang recommends in its turn would only make this slower.
step "with what the package recommends, the slab job gives the same bits"
apt install --no-install-recommends "$(dpkg-deb --field "$scratch"/debs/dicemill_*.deb Recommends | tr -d ,)"
expected=$(local_bits examples/slab.toml)
for where in --local '--farm @/home/owner/submit.token'; do
  found=$(as owner "timeout 300 dicemill run /usr/share/doc/dicemill/examples/slab.toml --json $where" \
    2>"$scratch/run.log" | bits) || fail "$(cat "$scratch/run.log")"
  [[ $found == "$expected" ]] || fail "other bits with $where: $found"
done

step "a purge leaves the farm's secret, says so, and leaves nothing else"
apt purge dicemill
grep -q "secret is kept" "$scratch/apt.log" || fail "it did not say so"
inside 'test -s /var/lib/dicemill/broker/secret' || fail "the secret is gone"
left=$(inside 'find /etc /usr /var -path "*dicemill*" ! -path /var/lib/dicemill ! -path "/var/lib/dicemill/broker*"')
[[ -z $left ]] || fail "it left: $left"
