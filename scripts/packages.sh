# shellcheck shell=bash
# The Debian packages that the project needs, grouped by need. The other scripts source this file.

packages_for() {
  case $1 in
    program)
      echo g++ cmake ninja-build pkg-config
      echo clang lld # at run time, to compile models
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
    deploy) echo python3 git iproute2 ;;
    compose) echo docker-compose ;;
    bootstrap) echo debootstrap ;;
    ssh) echo openssh-client openssh-server procps ;;
    slurm) echo slurmctld slurmd slurm-client munge ;;
    deb) echo dpkg-dev file ;;
    units) echo systemd man-db bash-completion ;;
    fuzz) echo libclang-rt-14-dev ;;
    bench) echo libgsl-dev parallel python3-venv ;;
    lint) echo git clang-format clang-tidy shellcheck python3-venv ;;
  esac
}

# Installs what is missing of the named groups. If nothing is, it needs neither root nor a network.
install_packages() {
  local group package missing=()
  for group in "$@"; do
    for package in $(packages_for "$group"); do
      if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
        grep -x installed >/dev/null; then
        missing+=("$package")
      fi
    done
  done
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
