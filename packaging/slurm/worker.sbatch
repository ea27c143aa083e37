#!/bin/bash
# Lends a Slurm allocation to a Dicemill farm. Options given to sbatch beat the ones below.
# usage: sbatch [--array=1-N] [SBATCH OPTION...] worker.sbatch TOKEN_FILE [WORKER FLAG...]
# DICEMILL names the program, if it is not on the PATH.
#SBATCH --job-name=dicemill
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --time=4:00:00
set -euo pipefail

die() {
  echo "worker.sbatch: $*" >&2
  exit 2
}

program=${DICEMILL:-dicemill}
token_file=${1:-}
token_file=${token_file#@}
[[ -n ${SLURM_JOB_ID:-} ]] || die "start this with: sbatch worker.sbatch TOKEN_FILE"
# The argument is not repeated, as it may be a token.
[[ -r $token_file && ! -d $token_file ]] ||
  die "the first argument must be a worker token's file that this node can read." \
    "If it was a token, others could see it: revoke it with 'dicemill token worker --rotate'"
command -v "$program" >/dev/null ||
  die "cannot find $program on this node; set DICEMILL to the program's path before sbatch"
((${SLURM_JOB_NUM_NODES:-1} == 1)) || die "a worker uses one node; for more, use --array"
[[ " ${*:2}" != *" --config"* ]] || die "--config would replace this script's settings; pass flags"

job=$SLURM_JOB_ID
[[ -z ${SLURM_ARRAY_JOB_ID:-} ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
cpus=$SLURM_CPUS_ON_NODE
gpus=${SLURM_GPUS_ON_NODE:-0}
megabytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * cpus + ${SLURM_MEM_PER_GPU:-0} * gpus))}

# The cache and the scratch folders rely on locks, which a shared home folder may not honour.
unlocked=$(mktemp --directory --tmpdir "dicemill-$job.XXXXXX")
exec 9<"$unlocked"
flock 9 || true
# If this job is killed outright, the node's next worker removes a folder of this name.
folder=${unlocked%.*}.dicemill-tmp-node-${unlocked##*.}
mv --no-target-directory "$unlocked" "$folder"
trap 'rm -rf "$folder"' EXIT

# As a config file, so that the worker's flags beat it.
{
  echo "name = '$SLURMD_NODENAME-$job'"
  echo "tag = ['slurm']"
  echo "dedicated = true"
  echo "threads = $cpus"
  echo "idle-exit = '10m'"
  # Slurm's default KillWait is 30 s.
  echo "drain-time = '25s'"
  ((gpus > 0)) || echo "device = 'cpu'"
  # The bound is for each device, and the worker needs some too.
  ((megabytes == 0)) || echo "memory = '$((megabytes * 9 / 10 / (1 + gpus)))M'"

  end=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$job" --format=%e) || end=
  if [[ $end =~ ^[0-9]+$ ]]; then
    left=$((end - $(date +%s) - 3))
    ((left > 30 * 24 * 3600)) || echo "lifetime = $((left > 1 ? left : 1))"
  else
    echo "worker.sbatch: squeue names no end for this job; it drains when Slurm ends it" >&2
  fi
} >"$folder/worker.toml"

XDG_CACHE_HOME=$folder "$program" worker --config "$folder/worker.toml" --farm "@$token_file" "${@:2}" &
worker=$!
trap 'kill -TERM "$worker" 2>/dev/null || true' TERM
# A signal ends a wait, too.
while kill -0 "$worker" 2>/dev/null; do wait "$worker" || true; done
wait "$worker"
