# shellcheck shell=bash
# What the .deb and the tarball hold beside the program. Their scripts source this file.

# usage: copy_manual FOLDER
copy_manual() {
  # Tokens and binary files among the examples are what using them left there.
  tar --create --exclude-from <(grep -rLI . examples) --exclude='*.token' --mode=u=rwX,go=rX \
    README.md CHANGELOG.md LICENSE docs examples packaging/slurm |
    tar --extract --no-same-owner --directory "$1"
}
