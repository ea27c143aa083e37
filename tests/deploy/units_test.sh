#!/usr/bin/env bash
# The systemd units, the man page and the completion, as the .deb holds them.
set -euo pipefail
source tests/deploy/common.sh
install_packages units

scripts/deb --no-build "$scratch" >/dev/null
root=$scratch/root
dpkg-deb --extract "$scratch"/dicemill_*.deb "$root"
export PATH=$root/usr/bin:$PATH
mapfile -t commands < <(dicemill --help | sed -n '/^Commands:/,/^$/ s/^  \(\S*\).*/\1/p')
((${#commands[@]} > 15)) || fail "the help lists too few commands: ${commands[*]}"
flags_of() { dicemill "$1" --help | grep -oP '^  \K--[a-z-]+'; }

# A misspelt key is only a warning to systemd, so any word from it counts as a failure.
# usage: verifies system|user FOLDER
verifies() {
  local said
  said=$(XDG_RUNTIME_DIR=$scratch MANPATH=$root/usr/share/man systemd-analyze "--$1" verify "$2"/* 2>&1) ||
    said+=" (failed)"
  [[ -z $said ]] || ! echo "$said"
}

for kind in system user; do
  step "the $kind units"
  units=$root/usr/lib/systemd/$kind
  sed -i "s|=/usr/bin/dicemill |=$root/usr/bin/dicemill |" "$units"/*.service
  verifies $kind "$units" || fail "they do not verify"
  for damage in s/^KillMode/KilMode/ s/=idle/=lazy/ 's/dicemill broker/dicemil broker/'; do
    rm -rf "$scratch/damaged"
    cp -r "$units" "$scratch/damaged"
    sed -i "$damage" "$scratch"/damaged/*
    ! verifies $kind "$scratch/damaged" >/dev/null || fail "they still verify after $damage"
  done
  while read -ra words; do
    dicemill "${words[@]:1}" --help >/dev/null || fail "the program does not take: ${words[*]}"
  done < <(sed -n 's/ .[A-Z]*_FLAGS//; s/^ExecStart=//p' "$units"/*.service)
done

step "the man page renders without a warning, and has each command with its flags"
MANWIDTH=100 man --warnings=w --local-file "$root/usr/share/man/man1/dicemill.1.gz" \
  >"$scratch/page" 2>"$scratch/warnings"
[[ ! -s $scratch/warnings ]] || fail "$(cat "$scratch/warnings")"
for command in "${commands[@]}"; do
  section=$(sed -n "/^   $command\$/,/^ \{0,3\}[a-zA-Z]/p" "$scratch/page")
  for flag in $(flags_of "$command"); do
    grep -qE -e "^ +$flag( |$)" <<<"$section" || fail "it lacks $command $flag"
  done
done

step "completion"
mkdir -p "$scratch/folder/runs"
touch "$scratch"/folder/{slab.toml,"my worker.token"}
# Prints a line as an interactive bash leaves it after one Tab.
completed() {
  printf '%s\t\001echo =\nexit\n' "$1" | (cd "$scratch/folder" &&
    INPUTRC=/dev/null HISTFILE=/dev/null XDG_DATA_DIRS=$root/usr/share \
      timeout 60 script --quiet --command "bash --rcfile /usr/share/bash-completion/bash_completion" /dev/null) |
    tr -d '\r' | sed -n 's/^\(\x1b\[?2004l\)\?=//p'
}
export TERM=dumb
while IFS='|' read -r typed expected; do
  found=$(completed "dicemill $typed")
  [[ $found == "dicemill $expected" ]] || fail "'$typed' became '$found', not '$expected'"
done <<'EOF'
wor|worker
worker --dedi|worker --dedicated
worker --device op|worker --device opencl
worker --device=op|worker --device=opencl
worker --farm @my|worker --farm @my worker.token
worker --farm @ru|worker --farm @runs/
worker --threads sl|worker --threads sl
run --method veg|run --method vegas
run --json sl|run --json slab.toml
token su|token submit
token worker --state ru|token worker --state runs/
map -- wc --nam|map -- wc --nam
private-|private-
EOF
