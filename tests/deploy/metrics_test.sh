#!/usr/bin/env bash
# A real Prometheus scrapes `metrics` with the example's files, and promtool checks all three.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source tests/deploy/common.sh

# Unpacked and not installed, since Debian would start it, and on every interface.
command -v apt-get >/dev/null || skip "it takes Prometheus from apt"
(cd "$scratch" && { apt-get download prometheus || { apt-get update && apt-get download prometheus; }; }) >/dev/null 2>&1 ||
  fail "cannot download Prometheus"
dpkg-deb --extract "$scratch"/prometheus_*.deb "$scratch/unpacked"
PATH=$scratch/unpacked/usr/bin:$PATH

port=$(free_ports 5)
metrics=127.0.0.1:$((port + 3))
prometheus=127.0.0.1:$((port + 4))
export XDG_CACHE_HOME=$scratch/cache DICEMILL_FARM=@$scratch/submit.token
start() {
  "$@" >>"$scratch/log" 2>&1 &
  started=$!
  at_exit kill "$started"
}

# usage: holds QUERY [LABEL VALUE]; whether Prometheus finds a series, and one with that label
holds() {
  python3 - "$prometheus" "$@" <<'END'
import json, sys, urllib.parse, urllib.request
address, query, *label = sys.argv[1:]
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": query})
found = json.load(opener.open(url))["data"]["result"]
sys.exit(not any(not label or series["metric"][label[0]] == label[1] for series in found))
END
}

step "the example's files"
cp -r examples/prometheus "$scratch/config"
promtool check config "$scratch/config/prometheus.yml" >/dev/null
sed -i "s/127.0.0.1:7443/$metrics/; s/15s/200ms/" "$scratch/config/prometheus.yml"

step "a farm whose names need quoting"
start "$program" broker --listen "127.0.0.1:$port" --state "$scratch/state"
broker=$started
eventually "the broker has started" "$program" token submit --state "$scratch/state"
"$program" token submit --state "$scratch/state" >"$scratch/submit.token"
odd='a"} 1\n{é'
start "$program" worker --farm "$("$program" token worker --state "$scratch/state")" --name "w$odd" \
  --dedicated --device cpu --threads 1
start "$program" sampler --state "$scratch/sampler"
"$program" submit examples/slab.toml --rel-error 1e-9 --time-limit 5m --name "j$odd" \
  --farm "$("$program" token submit --state "$scratch/state" --name "p$odd")" >/dev/null
start "$program" metrics --listen "${metrics#*:}"
start prometheus --config.file="$scratch/config/prometheus.yml" --storage.tsdb.path="$scratch/series" \
  --web.listen-address="$prometheus"
eventually "Prometheus has the job's estimate" holds 'dicemill_job_estimate{output="reflected"} > 0.09'
holds dicemill_job_items_total name "j$odd" || fail "the job's name was changed"
holds dicemill_job_items_total person "p$odd" || fail "the person's name was changed"
holds dicemill_worker_info worker "w$odd" || fail "the worker's name was changed"
holds 'dicemill_sampler_jobs{state="running"} == 1' || fail "the sampler service is not counted"
[[ $(ss -Hltn "sport = :${metrics#*:}") == *" $metrics "* ]] || fail "it listens beyond loopback"

step "HEAD is answered"
python3 - "$metrics" <<'END'
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1])
connection.request("HEAD", "/metrics")
sys.exit(connection.getresponse().status != 200)
END

step "promtool passes the metrics"
"$program" metrics --once >"$scratch/once"
grep -q '^dicemill_job_estimate{' "$scratch/once" || fail "--once printed: $(<"$scratch/once")"
promtool check metrics <"$scratch/once"

step "an alert tells of a broker that is gone"
! holds 'ALERTS{alertname="DicemillBrokerDown"}' || fail "it was raised too soon"
kill "$broker"
eventually "it is raised" holds 'ALERTS{alertname="DicemillBrokerDown"}'
