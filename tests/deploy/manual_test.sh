#!/usr/bin/env bash
# Types the commands of the README and of the tutorial, in a namespace that has only loopback.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source tests/deploy/common.sh
PATH=$PATH:/usr/sbin:/sbin

if [[ ${1:-} != inside ]]; then
  isolate=(unshare --map-root-user --net --pid --mount-proc --kill-child)
  "${isolate[@]}" true || skip "no namespaces can be made"
  install_packages tests
  step "scripts/demo"
  scripts/demo --run-file "$scratch/demo.run" 2>/dev/null | grep '^reflected ' || fail "no result"
  # The outer shell reaps orphans, and its end takes brokers and workers along.
  "${isolate[@]}" bash -c 'bash tests/deploy/manual_test.sh inside; exit'
  exit
fi

ip link set lo up
root=$PWD
export HOME=$scratch/home TERM=xterm
unset DICEMILL_FARM XDG_CACHE_HOME XDG_CONFIG_HOME XDG_STATE_HOME
mkdir "$HOME"

# A reader sees a worker start before typing the next line, but may paste those that start a broker.
in_background() {
  local log
  log=$(mktemp -p "$scratch")
  command "$@" >"$log" 2>&1 &
  [[ $2 == broker ]] || eventually "it has started: $*" grep 'joined the farm' "$log"
}

# shellcheck disable=SC2094
look_at_top() {
  { eventually "top shows a worker" grep -a bob "$scratch/screen" && echo q; } |
    script --quiet --return --command 'stty rows 24 cols 80; dicemill top' /dev/null >"$scratch/screen"
}

# Saves each block that starts with a file's name, and runs each `sh` block unless a comment before
# it says who else does.
follow() {
  awk '
    /^<!-- run by / { is_skipped = 1 }
    /^```/ { kind = kind ? "" : substr($0, 4); if (!kind) is_skipped = 0; file = ""; next }
    kind == "sh" && !is_skipped {
      sub(/ +# .*/, "")
      if (sub(/ &$/, "")) $0 = "in_background " $0
      print($0 == "dicemill top" ? "look_at_top" : $0)
    }
    kind == "c" || kind == "toml" { if (!file) file = $2; print > file }
  ' "$root/$1" >"$scratch/commands"
  # shellcheck disable=SC1091
  source "$scratch/commands" >"$scratch/printed"
}

# usage: printed_near OUTPUT EXACT, for each result of that name
printed_near() {
  awk -v name="$1" -v exact="$2" '
    $1 == name && $3 == "±" { found = 1; if (($2 - exact) ^ 2 > (4 * $4) ^ 2) wrong = 1 }
    END { exit !found || wrong }' "$scratch/printed" || fail "$1 is not $2: $(<"$scratch/printed")"
}

step "the README"
mkdir -p "$scratch/checkout/build"
cd "$scratch/checkout"
cp -r "$root/examples" .
ln -s "$root/build/bin" build/bin
follow README.md
printed_near escaped 0.1353352832
[[ $(zcat failures.csv.gz | wc -l) == 1001 ]] || fail "map did not run gzip"

step "the tutorial"
mkdir "$scratch/empty"
cd "$scratch/empty"
follow docs/guide/tutorial.md
printed_near through 0.1484955068
[[ $(grep '^through ' "$scratch/printed" | tail -n 2 | uniq | wc -l) == 1 ]] ||
  fail "the farm's digits are not those of the resumed run"
grep -q '^value  *3\.14[01]' "$scratch/printed" || fail "the darts missed pi"
grep -q '<svg' shield.html || fail "the report has no plot"
