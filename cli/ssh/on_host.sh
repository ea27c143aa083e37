# shellcheck shell=sh
# What `dicemill launch` feeds to `sh` on each host, followed by one line that calls `start` or `stop`.
# It answers in marked lines, since a login may print anything: `busy`, `send` (for the archive,
# on standard input), and at last `done` or `failed`.

say() { printf 'dicemill-launch: %s\n' "$(printf '%s' "$*" | tr '\n' ' ')"; }

fail() {
  say failed "$*"
  exit 1
}

# usage: within SECONDS COMMAND...
within() {
  turns=$(($1 * 10))
  shift
  until "$@"; do
    [ $((turns -= 1)) -ge 0 ] || return 1
    say busy
    sleep 0.1
  done
}

# Nothing for a process that has ended. With its start and the boot, a number names one process only.
identity() {
  fields=$(cat "/proc/$1/stat" 2>/dev/null) || return 0
  # shellcheck disable=SC2086
  set -- ${fields##*) }
  [ "$1" = Z ] || echo "${20}-$(cat /proc/sys/kernel/random/boot_id)"
}

runs() { [ -n "$born" ] && [ "$(identity "$pid")" = "$born" ]; }
has_ended() { ! runs; }

# Hosts may share a home, so each has its own record. A lock lets one `launch` at a time use it.
open_record() {
  [ "$(uname -s)" = Linux ] || fail "it runs $(uname -s), and Dicemill needs Linux"
  for tool in flock setsid; do
    command -v $tool >/dev/null || fail "it has no $tool; install util-linux there"
  done
  umask 077
  top=${XDG_STATE_HOME:-$HOME/.local/state}/dicemill/launch
  record=$top/hosts/$(uname -n)
  log=$record/log
  problem=$(mkdir -p "$record" "$top/builds" 2>&1) ||
    fail "$problem; set XDG_STATE_HOME there to a folder that you may write"
  exec 9<"$record"
  within $((patience * 3)) flock -n 9 || fail "another launch is still at work there"
  pid='' born='' started_with=''
  [ ! -f "$record/worker" ] || read -r pid born started_with _ <"$record/worker"
}

# A build appears whole or not at all. Of two hosts that unpack it into one home, the first wins.
receive_build() {
  draft=$(mktemp -d "$top/builds/draft-XXXXXX" 2>&1) || fail "$draft"
  say send
  problem=$(tar -xzmof - -C "$draft" 2>&1 && mv -T "$draft" "$top/builds/$build" 2>&1)
  rm -rf "$draft"
  [ -d "$top/builds/$build" ] || fail "cannot unpack the program in $top: $problem"
  copied=' (program copied)'
}

# A week's grace spares a build that another host of this home is about to start. A build is
# renamed first, so that one which is only half removed is never taken for whole.
remove_unused_builds() {
  find "$top/builds" -mindepth 1 -maxdepth 1 -mtime +7 | while read -r old; do
    grep -qsF "${old##*/}" "$top"/hosts/*/worker ||
      { mv -T "$old" "$old.$$" 2>/dev/null && rm -rf "$old.$$"; }
  done
}

find_program() {
  program=$(command -v dicemill) &&
    [ "$(b2sum -l 256 <"$program" 2>/dev/null)" = "$program_hash  -" ] && return
  program=$top/builds/$build/bin/dicemill
  [ -d "$top/builds/$build" ] || receive_build
  touch -c "$top/builds/$build"
  remove_unused_builds
}

check_program() {
  problem=$("$program" --version 2>&1 </dev/null) && return
  needed=$(echo "$problem" | sed -n 's/.*GLIBC_\([0-9.]*\).*/\1/p' | sort -V | tail -n 1)
  [ -z "$needed" ] ||
    fail "this build needs glibc $needed, and it has $(getconf GNU_LIBC_VERSION); build Dicemill there"
  getconf GNU_LIBC_VERSION >/dev/null 2>&1 || fail "it has no glibc; build Dicemill there"
  fail "the program does not run there: $problem"
}

# The last line of the worker's log that matches, without its time.
last_logged() {
  sed 's/^dicemill: //; s/^[-0-9]* [0-9:]* //' "$log" | grep -aE "$1" | tail -n 1
}
farm_answer() { last_logged '^joined the farm at |; trying again$' | sed 's/; trying again$//'; }

has_joined() {
  name=$(farm_answer | sed -n 's/^joined the farm at [^ ]* as //p')
  [ -n "$name" ]
}
has_joined_or_ended() { has_ended || has_joined; }

drain_seconds() {
  seconds=$(last_logged '^leaving: it got SIGTERM' | sed -n 's/.* within \([0-9]*\) s$/\1/p')
  [ -z "$drained" ] || seconds=0
  echo "${seconds:-0}"
}

# The first signal lets it finish its work, for as long as its log says, and the second ends that.
end_worker() {
  drained=''
  for signal in TERM TERM KILL; do
    ! runs || kill -s $signal "$pid"
    within "$patience" has_ended || within "$(drain_seconds)" has_ended || true
    drained=1
    if has_ended; then
      rm -f "$record/worker"
      return
    fi
  done
  fail "process $pid does not end"
}

# usage: start PATIENCE MACHINE BUILD PROGRAM-HASH SETTINGS-HASH TOKEN [WORKER'S FLAG...]
start() {
  patience=$1 machine=$2 build=$3 program_hash=$4 settings=$5 worker_token=$6 copied=''
  shift 6
  open_record
  if runs; then
    [ "$started_with" = "$settings" ] ||
      fail "its worker (process $pid) has another token, build or flags; \`launch --stop\` it first"
    within "$patience" has_joined || fail "its worker runs, but is not in the farm: $(farm_answer)"
    say "done" "already running as $name"
    return
  fi

  [ "$(uname -m)" = "$machine" ] ||
    fail "it is $(uname -m), and this build is for $machine; launch from a machine of its kind"
  find_program
  check_program
  problem=$( (: >"$log") 2>&1) || fail "$problem"
  # Every shell has `echo` built in, so the token is on no command line and in no file.
  echo "$worker_token" | setsid "$program" worker --farm @/dev/stdin "$@" >>"$log" 2>&1 9<&- &
  pid=$!
  born=$(identity $pid)
  if ! echo "$pid $born $settings $build" >"$record/worker"; then
    end_worker
    fail "cannot write in $record; is the disk full?"
  fi

  within "$patience" has_joined_or_ended
  if has_joined; then
    say "done" "joined as $name$copied"
    return
  fi
  if runs; then
    problem=$(farm_answer)
    problem="the worker did not join within $patience s: ${problem:-see $log there}"
  else
    problem="the worker ended: $(last_logged .)"
  fi
  end_worker
  fail "$problem"
}

# usage: stop PATIENCE
stop() {
  patience=$1
  open_record
  if runs; then outcome=stopped; else outcome="no launched worker runs"; fi
  end_worker
  say "done" "$outcome"
}
