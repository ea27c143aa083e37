#!/usr/bin/env bash
# Runs packaging/slurm/worker.sbatch on a one-node Slurm, which lives in namespaces of its own.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source tests/deploy/common.sh
PATH=$PATH:/usr/sbin:/sbin

if [[ ${1:-} != inside ]]; then
  ((EUID == 0)) || skip "slurmd needs root"
  isolate=(unshare --net --uts --pid --mount-proc --kill-child)
  "${isolate[@]}" true || skip "no namespaces can be made"
  need_daemons slurm
  # The outer shell reaps orphans, and its end takes every daemon and job along.
  "${isolate[@]}" bash -c 'bash tests/deploy/slurm_test.sh inside; exit'
  exit
fi

script=$PWD/packaging/slurm/worker.sbatch
slab=("$PWD/examples/slab.toml" --rel-error 1e-3)
cd "$scratch"
mkdir state spool node-tmp
export SLURM_CONF=$scratch/slurm.conf DICEMILL=$program

step "starting Slurm"
hostname localhost
ip link set lo up
# Slurm resolves no address on a machine that has only 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
mungekey --create --keyfile "$scratch/munge.key"
munged --force --foreground --key-file="$scratch/munge.key" --socket="$scratch/munge.socket" \
  --pid-file="$scratch/munge.pid" --seed-file="$scratch/munge.seed" 2>munge.log &
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
DefMemPerCPU=500
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=8000
PartitionName=all Nodes=node Default=YES
END
eventually "munged listens" test -S munge.socket
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D -N node >slurmd.log 2>&1 &
show_logs() { (($1 == 0)) || tail -n 15 "$scratch"/*.{log,out} >&2 || true; }
trap 'show_logs $?; clean_up' EXIT

# Two farms, so that the rest can be tried while one worker waits for its time limit.
for farm in long:7440 short:7450; do
  name=${farm%:*}
  "$program" broker --listen "127.0.0.1:${farm#*:}" --state "$name" 2>"$name.log" &
  eventually "the broker listens" grep -q listening "$name.log"
  for role in worker submit; do "$program" token $role --state "$name" >"$name-$role.token"; done
done

sandbox=()
if [[ $("$program" worker --config /dev/null --farm none 2>&1) == *--no-sandbox* ]]; then
  skip_part "the workers run without a sandbox, which this kernel cannot give"
  sandbox=(--no-sandbox)
fi

# usage: submit FARM 'SBATCH OPTIONS' [WORKER FLAG...]; prints the job's number.
submit() {
  local options
  read -ra options <<<"$2"
  TMPDIR=$scratch/node-tmp sbatch --parsable "${options[@]}" "$script" "$1-worker.token" \
    "${sandbox[@]}" "${@:3}"
}
states() { squeue --noheader --states=all --array --jobs="$1" --format=%T | sort -u; }
has_ended() { ! states "$1" | grep -E 'PENDING|RUNNING|COMPLETING'; }
expect_end() {
  eventually "job $1 ends" has_ended "$1"
  [[ $(states "$1") == "$2" ]] || fail "job $1 is $(states "$1"), not $2"
}
status() { "$program" status --json --farm "@$1-submit.token"; }
has_workers() { [[ $(status "$1" | grep -o '"dedicated":true' | wc -l) == "$2" ]]; }
computes() {
  status short | python3 -c '
import json, sys
workers = {w["name"]: w for w in json.load(sys.stdin)["workers"]}
sys.exit(workers[sys.argv[1]]["devices"][0]["items_done"] == 0)' "$1"
}
is_pausing() { grep -qsax 'sleep.3\.001.' /proc/[0-9]*/cmdline; }

step "a worker with a limit of one minute gets commands without a break"
limited=$(submit long --time=1)
successor=$(submit long "--dependency=afterany:$limited --cpus-per-task=3" --idle-exit 2s)
eventually "the worker joins" has_workers long 1
for ((line = 1; line < 200; ++line)); do
  echo "$line"
  if has_ended "$limited" >/dev/null; then break; fi
  sleep 0.9
done | tee lines | "$program" map --farm @long-submit.token -- sh -c 'sleep 1; echo {}' \
  >mapped 2>map.log &
mapping=$!

step "an array joins with just its allocation, and shows no token"
array=$(submit short "--array=1-2 --cpus-per-task=2 --mem=1000")
eventually "both join" has_workers short 2
status short | python3 -c '
import json, sys
workers = json.load(sys.stdin)["workers"]
assert sorted(w["name"] for w in workers) == [f"node-{sys.argv[1]}_{i}" for i in (1, 2)], workers
assert all([d["threads_lent"] for d in w["devices"]] == [2] for w in workers), workers
' "$array" || fail "the workers are not those that were asked for"
for task in 1 2; do
  grep -qx "memory = '900M'" "node-tmp/dicemill-${array}_$task".*/worker.toml || fail "no memory bound"
  grep -q "^lifetime = 14[0-9][0-9][0-9]$" "node-tmp/dicemill-${array}_$task".*/worker.toml ||
    fail "its lifetime is not four hours"
done
{
  scontrol --details show job
  squeue --format=%all
  cat /proc/[0-9]*/{cmdline,environ} state/hash.*/job.*/* ./*.out 2>/dev/null || true
} >shown
grep -qa short-worker.token shown || fail "the search for the token looks in the wrong places"
if grep -qaFf short-worker.token shown; then fail "the token shows"; fi

step "a job gives the same bits as here, though a worker is cancelled in it"
"$program" run --farm @short-submit.token --json "${slab[@]}" >remote.json 2>run.log &
running=$!
eventually "the worker computes" computes "node-${array}_1"
scancel "${array}_1"
wait $running || fail "the run failed"
[[ $(bits <remote.json) == "$(local_bits "${slab[@]}" 2>>run.log)" ]] || fail "the bits differ"
expect_end "${array}_1" CANCELLED
grep -q "leave node-${array}_1: it has stopped" short.log || fail "it left without a goodbye"
if grep crash short.log; then fail "scancel ended an executor"; fi

step "a signal to the script alone lets a command finish"
echo survived | "$program" map --farm @short-submit.token -- sh -c 'sleep 3.001 && echo {}' \
  >signalled 2>signalled.log &
signalled=$!
eventually "the command runs" is_pausing
scancel --batch --signal=TERM "${array}_2"
wait $signalled || fail "the command was lost"
[[ $(<signalled) == survived ]] || fail "the command printed: $(<signalled)"
expect_end "${array}_2" COMPLETED

step "a worker with nothing to do gives its allocation back"
idle=$(submit short --time=UNLIMITED --idle-exit 1s)
expect_end "$idle" COMPLETED
grep -q "no job for 1s" "slurm-$idle.out" || fail "it does not say why it left"

step "a token's file that is missing fails the job"
tokenless=$(submit none "")
expect_end "$tokenless" FAILED
grep -q "worker token's file" "slurm-$tokenless.out" || fail "it does not say why it failed"

step "the first worker drains before its limit, and no command is lost"
expect_end "$limited" COMPLETED
grep -q -e "--lifetime of .* is ending" "slurm-$limited.out" || fail "it left for another reason"
echo "it ran for $(squeue --noheader --states=all --jobs="$limited" --format='%M of %l')"
wait $mapping || fail "a command was lost"
cmp lines mapped || fail "the commands' output differs"
expect_end "$successor" COMPLETED
[[ -z $(ls -A node-tmp) ]] || fail "the jobs left files on the node"
