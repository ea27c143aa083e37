#!/usr/bin/env bash
# Builds the images, and uses the farm of docker/ as docs/guide/docker.md says, on a real engine.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source tests/deploy/common.sh

need_docker
compose_command=(docker compose)
if ! docker compose version >/dev/null 2>&1; then
  compose_command=(docker-compose)
  command -v docker-compose >/dev/null || install_packages compose
fi
need_base_image

root=$PWD
project=dicemill-test-$$
port=$(free_ports 3)
# These beat whatever docker/.env says.
export COMPOSE_PROJECT_NAME=$project COMPOSE_FILE=compose.yaml DICEMILL_BASE_IMAGE=$base_image
export DICEMILL_ADDRESS='' DICEMILL_PORTS=$port-$((port + 2)) DICEMILL_OWNER_DIR=''
export DICEMILL_SAMPLER_FLAGS='' DICEMILL_WORKER_FLAGS=--dedicated DICEMILL_JOIN_FILE=$scratch/join.env

compose() { (cd "$root/docker" && "${compose_command[@]}" "$@"); }
joiner() { compose --project-name "$project-join" -f join.yaml -f "$scratch/loopback.yaml" "$@"; }
quietly() { "$@" >"$scratch/log" 2>&1 </dev/null || fail "$*: $(tail -40 "$scratch/log")"; }
containers() {
  docker ps --quiet --filter "label=com.docker.compose.project=$project" \
    --filter "label=com.docker.compose.service=$1"
}
remove_clients() { containers client | xargs docker rm --force; }
inspects_as() { [[ $(docker inspect --format "$1" "$2") == "$3" ]]; }

# The command of docs/guide/docker.md, for a user who is not root.
user=$((EUID == 0 ? 4321 : EUID))
submit() { (cd "$scratch/work" && SUDO_UID=$user "$root/docker/dicemill" "$@"); }

# usage: await WHAT CONDITION [SECONDS]
# Until the condition, in Python, has held of all that the broker published for so long. One
# subscriber costs next to nothing, while polling would be load that the workers yield to.
await() {
  python3 - "$program" "$scratch/watch.token" "$2" "${3:-0}" <<'END' || fail "gave up waiting until $1"
import json, subprocess, sys, time
program, token, condition, seconds = sys.argv[1:]
end, since, line = time.time() + 120, None, ""
while time.time() < end:
    watch = subprocess.Popen(["timeout", "120", program, "watch", "--topic", "load", "--farm", "@" + token],
                             stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    for line in watch.stdout:
        farm = json.loads(line)
        farm["devices"] = [device for worker in farm["workers"] for device in worker["devices"]]
        farm["states"] = [device["state"] for device in farm["devices"]]
        since = (since or farm["time"]) if eval(condition, dict(farm)) else None
        if since and farm["time"] - since >= float(seconds):
            watch.terminate()
            sys.exit()
    time.sleep(0.1)
sys.exit("the farm at last: " + line)
END
}

mkdir "$scratch/work"
cp examples/slab.{c,toml} "$scratch/work"
chown "$user" "$scratch/work"

step "the GPU overrides fit both compose files"
touch "$DICEMILL_JOIN_FILE"
for file in compose join; do
  for make in nvidia amd intel; do
    DICEMILL_RENDER_GROUP=107 quietly compose -f $file.yaml -f $make.yaml config
  done
done

step "building the images"
# Each stage gets a name, so that none is left behind. Compose then finds them in the cache.
for stage in build worker full; do
  at_exit docker image rm "$project-stage-$stage"
  quietly docker build --force-rm --build-arg "BASE_IMAGE=$base_image" --file docker/Dockerfile \
    --target $stage --tag "$project-stage-$stage" .
done
at_exit docker image rm "$project-full"
at_exit compose down --timeout 0 --volumes --rmi local --remove-orphans
at_exit remove_clients
quietly compose up --detach --scale worker=3
eventually "the broker has started" submit token watch
submit token watch >"$scratch/watch.token" 2>"$scratch/warning"
grep -q DICEMILL_ADDRESS "$scratch/warning" || fail "no word that others cannot use the token"
await "three workers have joined" 'len(workers) == 3'
broker=$(containers broker)
mapfile -t workers < <(containers worker)

step "ports are on loopback, and a worker has no rights, no compiler and only its token"
[[ $(docker port "$broker" | grep -c ' 127\.0\.0\.1:') == 3 ]] || fail "$(docker port "$broker")"
for container in "$broker" "${workers[0]}"; do
  rights=$(docker exec "$container" grep -E '^(Uid|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | xargs)
  [[ $rights == "Uid: 7440 7440 7440 7440 CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2" ]] ||
    fail "a container has $rights"
done
secrets=$(docker exec "${workers[0]}" find /state /tokens -type f)
[[ $secrets == /tokens/worker/token ]] || fail "a worker sees: $secrets"
refusal=$(docker exec "${workers[0]}" dicemill cancel slab 2>&1) || true
[[ $refusal == *"not a worker token"* ]] || fail "a worker's token got: $refusal"
! docker exec "${workers[0]}" sh -c 'command -v clang' || fail "the worker's image has a compiler"

step "a job in a worker's sandbox reads the system's files, but not the token"
seen=$(printf '%s\n' /etc/os-release /tokens/worker/token | submit map -- cat 2>&1) || true
[[ $seen == *PRETTY_NAME* && $seen == *"/tokens/worker/token: Permission denied"* ]] ||
  fail "the job saw: $seen"

step "the slab job outlives a killed worker, a cut network and the broker's restart"
# Slowed down, so that it lasts through all three on any machine.
quietly docker update --cpu-quota 5000 "${workers[@]}"
job=(--rel-error 3e-4 --seed 7)
submit run slab.toml "${job[@]}" --run-file slab.run --json >"$scratch/result" 2>"$scratch/progress" </dev/null &
run=$!
await "all three have done a part" 'states == ["working"] * 3 and all(d["items_done"] for d in devices)'
quietly docker kill "${workers[0]}"
await "two work on" 'states == ["working"] * 2'
quietly docker network disconnect "${project}_default" "${workers[1]}"
await "one works on" 'states == ["working"]'
quietly docker restart "$broker"
await "the job goes on after the restart" 'states == ["working"] and jobs'
quietly docker network connect "${project}_default" "${workers[1]}"
await "the worker that was cut off is back" 'states == ["working"] * 2'
quietly docker update --cpu-quota -1 "${workers[@]}"
wait "$run" || fail "the run failed: $(cat "$scratch/progress")"
farm_bits=$(bits <"$scratch/result")
[[ $farm_bits == "$(local_bits examples/slab.toml "${job[@]}" 2>/dev/null)" ]] || fail "other bits than a local run's"
[[ $(stat --format %u "$scratch/work/slab.run") == "$user" ]] || fail "the run file is not the user's"
eventually "the broker is healthy" inspects_as '{{.State.Health.Status}}' "$broker" healthy

step "a submitted job outlives its container, and the sampler service's"
id=$(submit submit slab.toml --rel-error 2e-3 </dev/null)
quietly docker restart --time 0 "$(containers sampler)"
farm_bits=$(submit fetch "$id" --wait --json --run-file fetched.run </dev/null 2>/dev/null | bits)
[[ $farm_bits == "$(local_bits examples/slab.toml --rel-error 2e-3 2>/dev/null)" ]] || fail "other bits than a local run's"

step "top shows the farm"
# It wants a terminal, and ends at q.
# shellcheck disable=SC2094
{
  eventually "top has drawn a worker" grep -q "${workers[2]:0:6}" "$scratch/screen"
  echo q
} | TERM=xterm timeout 150 script --quiet --return /dev/null \
  --command "stty rows 30 cols 120; $(printf %q "$root/docker/dicemill") top" >"$scratch/screen" ||
  fail "top failed: $(cat -v "$scratch/screen")"
grep -q "${workers[2]:0:6}" "$scratch/screen" || fail "top showed no worker"

step "a worker that is stopped finishes what it holds"
# shellcheck disable=SC2016
echo held | submit map -- sh -c 'sleep 8; echo "$0"' >"$scratch/drained" 2>&1 &
map=$!
await "the command runs" '"working" in states' 1
quietly compose stop worker
await "the job is done without workers" 'not workers and not jobs'
wait "$map" || fail "the command was lost: $(cat "$scratch/drained")"
grep -qx held "$scratch/drained" || fail "the command's output was lost"
inspects_as '{{.State.ExitCode}}' "${workers[2]}" 0 || fail "a stopped worker did not exit with 0"

step "a second compose project joins with a token alone, also one made by a rotation"
echo "DICEMILL_FARM=$(submit token worker --rotate 2>/dev/null)" >"$DICEMILL_JOIN_FILE"
# The published ports are on this machine's loopback.
echo 'services: {worker: {network_mode: host}}' >"$scratch/loopback.yaml"
at_exit joiner down --timeout 0 --volumes --rmi local
DICEMILL_WORKER_FLAGS="--dedicated --name joiner" quietly joiner up --detach
await "it has joined" '[w["name"] for w in workers] == ["joiner"]'
quietly submit run slab.toml --rel-error 1e-2 --run-file joined.run
quietly joiner stop

step "workers do not yield to each other"
DICEMILL_WORKER_FLAGS="--retake-after 1s" quietly compose up --detach --scale worker=3
submit run slab.toml --rel-error 1e-7 --time-limit 10m --run-file long.run >/dev/null 2>&1 </dev/null &
all_lent='states == ["working"] * 3 and all(d["threads_lent"] == d["threads"] for d in devices)'
# Each would take two thirds of the machine for its owner's, and yield within half a second.
await "three workers lend all their threads side by side" "$all_lent" 4

step "they yield to load on the host, and come back"
spinners=()
for _ in $(seq "$(nproc)"); do
  timeout 130 sh -c 'while :; do :; done' &
  spinners+=($!)
done
at_exit kill "${spinners[@]}"
await "all three yield" 'len(devices) == 3 and all("its owner uses" in (d["reason"] or "") for d in devices)' 2
kill "${spinners[@]}"
await "they are back" "$all_lent"

step "the owner's one command pauses them all, also across a restart"
quietly submit pause --for 1h
await "all three are paused" 'states == ["paused"] * 3'
quietly compose stop worker
await "they have left" 'not workers'
quietly compose start worker
await "they come back paused" 'states == ["paused"] * 3' 1
quietly submit unpause
await "the pause is over" 'len(states) == 3 and "paused" not in states'
quietly submit cancel slab
wait
