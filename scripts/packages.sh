# shellcheck shell=bash
# The Debian packages that the project needs, grouped by need. The other scripts source this file.

packages_for() {
  case $1 in
    program)
      echo cmake ninja-build
      echo clang lld # at run time, to compile models
      packages_for libraries
      ;;
    libraries)
      echo g++ pkg-config
      echo libzmq3-dev cppzmq-dev libmsgpack-cxx-dev ocl-icd-opencl-dev libtbb-dev libcli11-dev
      echo libtomlplusplus-dev libfmt-dev nlohmann-json3-dev libsodium-dev libcsv-dev
      echo libboost-dev libsqlite3-dev libzstd-dev libseccomp-dev libncurses-dev
      ;;
    tests)
      echo doctest-dev libmpfr-dev pocl-opencl-icd python3 python3-zmq python3-msgpack
      echo gfortran # to call serve.h
      echo qemu-user libc6-arm64-cross # to run a model's build for Arm
      echo tmux chromium openmpi-bin # to drive `top`, open a report, and try a hostfile
      echo iproute2 nftables # for hosts in network namespaces
      ;;
    python) echo python3-dev python3-venv ;;
    deploy) echo python3 git iproute2 ;;
    compose) echo docker-compose ;;
    bootstrap) echo debootstrap ;;
    ssh) echo openssh-client openssh-server procps ;;
    slurm) echo slurmctld slurmd slurm-client munge ;;
    deb) echo dpkg-dev file ;;
    units) echo systemd man-db bash-completion ;;
    fuzz) echo libclang-rt-14-dev ;;
    bench) echo libgsl-dev parallel python3-venv ;;
    lint) echo git clang-format clang-tidy shellcheck ;;
  esac
}

# Those of the named groups that dpkg does not have, one a line.
missing_packages() {
  local group package
  for group in "$@"; do
    for package in $(packages_for "$group"); do
      dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
        grep -x installed >/dev/null || echo "$package"
    done
  done
}

# Installs what is missing of the named groups. If nothing is, it needs neither root nor a network.
install_packages() {
  local missing
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0

  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. Assuming that it has its own versions of: ${missing[*]}" >&2
    return 0
  fi
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --yes --quiet -o DPkg::Lock::Timeout=120)
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing, and there is no sudo. Run this as root, then try again:" >&2
      echo "  apt-get update && apt-get install ${missing[*]}" >&2
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing with apt: ${missing[*]}" >&2
  "${apt[@]}" update >&2
  "${apt[@]}" install --no-install-recommends "${missing[@]}" >&2
}

venv=build/venv

# Installs scripts/requirements.txt into $venv. The copy of that file marks a finished installation.
install_python_packages() {
  install_packages python
  cmp --silent scripts/requirements.txt $venv/requirements.txt && return
  echo "Installing with pip, into $venv: $(grep -v '^#' scripts/requirements.txt | xargs)" >&2
  python3 -m venv $venv
  $venv/bin/pip install --quiet --disable-pip-version-check --requirement scripts/requirements.txt
  cp scripts/requirements.txt $venv/
}
