#!/usr/bin/env bash
# The wheel in a Debian that has only Python, as an ordinary user: it runs the README's code, the
# tutorial with its broker and worker, and the notebook.
# shellcheck disable=SC2016 # the container expands them
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source tests/deploy/common.sh

need_docker
need_base_image

mkdir "$scratch/lent"
container=$(docker run --detach --init --volume "$scratch/lent:/lent:ro" "$base_image" sleep 1200)
at_exit docker rm --force "$container"
docker exec "$container" sh -c 'apt-get update && apt-get install --yes --no-install-recommends \
  -o Dpkg::Options::=--force-unsafe-io python3-venv' >"$scratch/apt.log" 2>&1 &
installing_python=$!

step "making the wheel, and fetching what it and a notebook depend on"
wheel=$(scripts/wheel "$scratch/lent/wheels" 2>"$scratch/log") || fail "$(tail -40 "$scratch/log")"
[[ $wheel == *-cp310-abi3-manylinux* ]] || fail "it is named $wheel"
$venv/bin/pip download --quiet --disable-pip-version-check --python-version 3.11 --only-binary :all: \
  --constraint scripts/requirements.txt --dest "$scratch/lent/wheels" "${wheel}[all]" nbclient ipykernel
cp --parents README.md docs/guide/python.md examples/{tour.ipynb,slab.*} cli/ssh/bundle.sh \
  tests/deploy/follow_python.py "$scratch/lent"
chmod -R a+rX "$scratch/lent"

step "installing it"
wait $installing_python || fail "$(tail "$scratch/apt.log")"
docker network disconnect bridge "$container"
as_user() {
  docker exec --user 4321:4321 --env HOME='/tmp/my home' "$container" bash -euo pipefail -c \
    'mkdir -p ~ && cd ~ && PATH=~/env/bin:$PATH && eval "$0"' "$1"
}
as_user '! { command -v cc gcc clang ld || /sbin/ldconfig -p | grep -e OpenCL -e zmq -e tbb; }' ||
  fail "the container is not bare"
as_user 'python3 -m venv ~/env &&
  pip install --quiet --no-compile --no-index --find-links /lent/wheels "dicemill[all]" nbclient ipykernel'
as_user 'ls env/lib/*/site-packages/dicemill/licenses/{libzmq5,nanobind}' >/dev/null

step "its compiler gives the bits of this machine's"
[[ $(as_user 'dicemill run /lent/examples/slab.toml --rel-error 1e-2 --json' | bits) == \
  "$(local_bits examples/slab.toml --rel-error 1e-2)" ]] || fail "they differ"

step "the README, the tutorial and the notebook"
as_user 'python /lent/tests/deploy/follow_python.py /lent/{README.md,docs/guide/python.md,examples/tour.ipynb}'
as_user 'dicemill run beam.toml' | grep '^value  *\(199\|200\)\.' || fail "the job file's function did not run"

step "the copy of its program that launch would send runs without it"
as_user 'sh /lent/cli/ssh/bundle.sh ~/env/lib/*/site-packages/dicemill/bin/dicemill ~/links &&
  mkdir -p far/away && cp -rL links/* far/away && mv env gone && far/away/bin/dicemill --version'
