#!/usr/bin/env bash
# `dicemill launch` against a real sshd on loopback, which stands for several hosts.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source tests/deploy/common.sh

need_daemons ssh
((EUID != 0)) || mkdir -p /run/sshd

port=$(free_ports 5)
ssh_port=$((port + 3))
closed_port=$((port + 4))

for key in host_key key other_key; do ssh-keygen -q -t ed25519 -N '' -f "$scratch/$key"; done
echo "[127.0.0.1]:$ssh_port $(cat "$scratch/host_key.pub")" >"$scratch/known_hosts"

# Each host gets the name and the home that the client's configuration gives it. Its login prints a
# banner with no end of line, and like csh would not understand more than a plain word.
mkdir "$scratch/bin" "$scratch/unused home"
cat >"$scratch/bin/uname" <<'EOF'
#!/bin/sh
case $1-$TEST_HOST in
  -n-*) echo "$TEST_HOST" ;;
  -m-alien) echo sparc64 ;;
  *) exec /bin/uname "$@" ;;
esac
EOF
cat >"$scratch/login" <<EOF
#!/bin/sh
export HOME="$scratch/\$TEST_HOME home" PATH=$scratch/bin:/usr/bin:/bin
mkdir -p "\$HOME" && cd "\$HOME"
printf 'Welcome!' | tee /dev/stderr
[ "\$TEST_HOST" != mute ] || exec cat 3>&1 >/dev/null
[ "\$SSH_ORIGINAL_COMMAND" = sh ] && exec sh
EOF
chmod +x "$scratch/bin/uname" "$scratch/login"

cat >"$scratch/sshd_config" <<EOF
ListenAddress 127.0.0.1:$ssh_port
HostKey $scratch/host_key
AuthorizedKeysFile $scratch/key.pub
PidFile none
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
MaxStartups 100
AcceptEnv TEST_*
SetEnv "HOME=$scratch/unused home"
ForceCommand $scratch/login
EOF
for pair in ada:shared bob:shared cy:own old:own alien:other mute:other lost:other; do
  printf 'Host %s\n  SetEnv TEST_HOST=%s TEST_HOME=%s\n' "${pair%:*}" "${pair%:*}" "${pair#*:}"
done >"$scratch/ssh_config"
cat >>"$scratch/ssh_config" <<EOF
Host dead
  Port $closed_port
Host stranger
  HostKeyAlias stranger
Host locked
  IdentityFile $scratch/other_key
Host * !locked
  IdentityFile $scratch/key
Host *
  HostName 127.0.0.1
  Port $ssh_port
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile $scratch/known_hosts
  GlobalKnownHostsFile /dev/null
  KexAlgorithms curve25519-sha256
  RequestTTY force
EOF

/usr/sbin/sshd -D -e -f "$scratch/sshd_config" 2>"$scratch/sshd.log" &
at_exit kill $!

# A token whose broker cannot be reached.
timeout 150 "$program" broker --listen "127.0.0.1:$port" --advertise "127.0.0.1:$closed_port" \
  --state "$scratch/lost state" >/dev/null 2>&1 &
eventually "the first broker has started" "$program" token worker --state "$scratch/lost state"
"$program" token worker --state "$scratch/lost state" >"$scratch/lost"
kill $!
wait $! || true

"$program" broker --listen "127.0.0.1:$port" --state "$scratch/state" >"$scratch/broker.log" 2>&1 &
at_exit kill $!
eventually "sshd listens" grep -q 'Server listening' "$scratch/sshd.log"
eventually "the broker has started" "$program" token worker --state "$scratch/state"
for role in worker submit; do "$program" token $role --state "$scratch/state" >"$scratch/$role"; done
export DICEMILL_FARM=@$scratch/worker

# usage: launch STATUS ARGUMENT...
launch() {
  local status=0
  said=$(timeout 300 "$program" launch --ssh-config "$scratch/ssh_config" "${@:2}" 2>&1) || status=$?
  ((status == $1)) || fail "launch ${*:2} ended with $status: $said"
}
says() { grep -qE -- "$1" <<<"$said" || fail "expected '$1' in: $said"; }
workers() {
  "$program" status --json | python3 -c 'import json, sys; print(len(json.load(sys.stdin)["workers"]))'
}
has_workers() { [[ $(workers) == "$1" ]]; }
state() { echo "$scratch/$1 home/.local/state/dicemill/launch"; }
process_of() { cut -d ' ' -f 1 "$(state "$1")/hosts/$2/worker"; }
at_exit "$program" launch --ssh-config "$scratch/ssh_config" --stop ada bob cy old lost

step "bad input reaches no host"
launch 2 ada --farm "@$scratch/submit"
says 'takes a worker token'
launch 2 -- -V
launch 2 'ada;true'
launch 2 "$(cat "$scratch/worker")"
says 'a token is no host'
launch 2 ada --thread 1
says 'did you mean --threads'
! grep -q Accepted "$scratch/sshd.log" || fail "a host was visited"

# These two take their time, so they start now.
{
  launch 1 mute --timeout 5s
  says '^mute: failed: (no answer for 10 s|.*timed out)'
} &
silent_host=$!
{
  launch 1 lost --farm "@$scratch/lost" --timeout 15s --device cpu
  says '^lost: failed: the worker did not join within 15 s: cannot reach the broker'
} &
lost_broker=$!

step "two hosts with one home, among four that fail"
# shellcheck disable=SC2016
odd_name='a "b" $(touch c) `touch c`;'\''d'
flags=(--threads 1 --device cpu --dedicated --timeout 60s)
printf '\xef\xbb\xbfbob slots=4\r\n\r\n# away\r\ndead\r\nada # again\r\n' >"$scratch/hosts"
launch 1 ada stranger locked alien --hostfile "$scratch/hosts" "${flags[@]}"
echo "$said"
says '^ada: joined as '
says '^bob: joined as '
says '^dead: failed: .*Connection refused'
says '^stranger: failed: its host key is unknown'
says '^locked: failed: .*Permission denied.*ssh-copy-id'
says '^alien: failed: it is sparc64'
says '^6 hosts: 2 in the farm, 4 failed'
has_workers 2 || fail "$(workers) workers"
builds=("$(state shared)"/builds/*)
((${#builds[@]} == 1)) || fail "the home holds ${builds[*]}"

step "the token is on no command line and in no file"
ada=$(process_of shared ada)
grep -qa -- --farm "/proc/$ada/cmdline" || fail "process $ada is no worker"
! grep -qsaFf "$scratch/worker" /proc/[0-9]*/cmdline "/proc/$ada/environ" || fail "it is on show"
! grep -rqaFf "$scratch/worker" "$scratch/shared home" || fail "it is in a file"

step "the workers outlive their connections, and give the same bits"
job=(examples/slab.toml --rel-error 1e-2)
actual=$(timeout 120 "$program" run --farm "@$scratch/submit" --json --run-file "$scratch/run" \
  "${job[@]}" | bits)
[[ $actual == "$(local_bits "${job[@]}")" ]] || fail "other bits"

step "no second worker starts, and a copy launches as the same build"
program=${builds[0]}/bin/dicemill launch 0 ada "${flags[@]}"
says '^ada: already running as '
launch 1 ada "${flags[@]}" --tag new
says 'another token, build or flags'

step "two launches at once start one worker, and its flags stay text"
(launch 0 cy "${flags[@]}" --name "$odd_name" && echo "$said") >"$scratch/rival" &
rival=$!
launch 0 cy "${flags[@]}" --name "$odd_name"
wait $rival
said+=$'\n'$(cat "$scratch/rival")
grep -qxF "cy: joined as $odd_name (program copied)" <<<"$said" || fail "$said"
says '^cy: already running'
has_workers 3 || fail "$(workers) workers"

step "stopping ends only what launch started"
kill -KILL "$(process_of own cy)"
sleep 300 &
bystander=$!
at_exit kill $bystander
sed -i "s/^[0-9]*/$bystander/" "$(state own)/hosts/cy/worker" # as if its number were used again
DICEMILL_FARM='' launch 0 --stop ada cy
says '^ada: stopped'
says '^cy: no launched worker runs'
[[ $(ps -o state= -p $bystander) == S ]] || fail "a bystander was ended"
eventually "only bob is left" has_workers 1

step "a build is copied once"
launch 0 ada "${flags[@]}"
says '^ada: joined as [^ ]*$'
launch 0 --stop ada bob
eventually "the farm is empty" has_workers 0

step "each failure names its cause"
launch 1 cy --threads 0
says '^cy: failed: the worker ended: --threads must be'
wait $silent_host
wait $lost_broker
[[ ! -e $(state other)/hosts/lost/worker ]] || fail "a worker that did not join was left"
# The host's own loader finds that the program wants a glibc from the future.
sed -i 's/GLIBC_2\.34/GLIBC_2.99/' "$(state own)"/builds/*/bin/dicemill
launch 1 old
says '^old: failed: this build needs glibc 2.99, and it has glibc 2\.'
