# shellcheck shell=bash
# What the tests of deployment share. Each sources this from the project's root.
source scripts/packages.sh
install_packages deploy

program=$PWD/build/bin/dicemill
scratch=$(mktemp --directory)
cleanups=()

# Runs a command when the test ends, however it does; the last one given runs first.
at_exit() { cleanups=("$(printf '%q ' "$@")" "${cleanups[@]}"); }
clean_up() {
  local cleanup
  for cleanup in "${cleanups[@]}"; do eval "$cleanup" >/dev/null 2>&1 || true; done
  rm -rf "$scratch"
}
trap clean_up EXIT

step() { echo "-- $*"; }
fail() {
  echo "FAILED: $*" >&2
  exit 1
}
# The test goes on without the part that cannot run.
skip_part() {
  echo "SKIPPED: $*" >&2
  echo "deploy/${0##*/}: $*" >>"${DICEMILL_SKIP_LIST:-/dev/null}"
}
skip() {
  skip_part "$@"
  exit 77
}

# usage: eventually WHAT COMMAND...
eventually() {
  local end=$((SECONDS + 120))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < end)) || fail "gave up waiting until $1"
    sleep 0.1
  done
}

# The first of so many free ports in a row, below those that the kernel hands out.
free_ports() {
  python3 - "$1" <<'END'
import contextlib, random, socket, sys
while True:
    first = random.randrange(20000, 30000)
    with contextlib.suppress(OSError):
        for port in range(first, first + int(sys.argv[1])):
            socket.create_server(("127.0.0.1", port)).close()
        print(first)
        break
END
}

# The means and errors of the --json result on standard input, for comparing bits.
bits() {
  python3 -c 'import json, sys; r = json.load(sys.stdin); print(r["outputs"], r["histograms"])'
}

local_bits() { "$program" run --local --json --run-file "$(mktemp -up "$scratch")" "$@" | bits; }

# Debian starts a daemon when it installs it, and sshd would then listen to the network for good.
need_daemons() {
  local package
  [[ -z ${CI:-} ]] || install_packages "$1"
  for package in $(packages_for "$1"); do
    dpkg --status "$package" >/dev/null 2>&1 ||
      skip "it needs $(packages_for "$1"), which start daemons; install them, or set CI=1"
  done
}

need_docker() { docker info >/dev/null 2>&1 || skip "no Docker engine answers"; }

# Sets `base_image` to a clean Debian 12: pulled if that can be done, and else bootstrapped.
need_base_image() {
  base_image=${DICEMILL_BASE_IMAGE:-dicemill-test-base:12}
  if docker image inspect "$base_image" >/dev/null 2>&1; then return; fi
  if timeout 120 docker pull --quiet debian:12-slim 2>/dev/null; then
    docker tag debian:12-slim "$base_image"
    return
  fi
  ((EUID == 0)) || skip "no image can be pulled, and debootstrap needs root"
  step "making a base image with debootstrap"
  install_packages bootstrap
  debootstrap --variant=minbase bookworm "$scratch/base" >/dev/null
  rm -rf "$scratch"/base/var/{cache/apt/archives/*.deb,lib/apt/lists/*}
  tar --create --directory "$scratch/base" . | docker import - "$base_image" >/dev/null
}
