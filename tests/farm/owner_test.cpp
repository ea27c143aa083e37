#include <algorithm>
#include <atomic>
#include <csignal>

#include "common/client/steering.hpp"
#include "common/client/watcher.hpp"
#include "tests/farm/local_farm.hpp"
#include "tests/support/eventually.hpp"
#include "worker/executor/executor_settings.hpp"

namespace dicemill {
namespace {

bool is_stopped(pid_t process) {
  return read_file(fmt::format("/proc/{}/stat", process)).find(") T ") != std::string::npos;
}

/// An agent with a real executor and one job, on a clock that the test moves.
struct LoneAgent {
  LoneAgent() {
    agent.allow({.threads = 1}, now);
    agent.load({1, "cpu"});
    await<wire::JobLoaded>();
    run("pid");
    executor = std::stoi(await<wire::LeaseDone>().result);
  }

  wire::LeaseId run(const std::string& script) {
    ++lease;
    agent.run({1, lease, lease, "cpu", {0, 1}}, wire::OpenBatch{1, lease, script});
    return lease;
  }

  /// The next report, which must be of this type. Each look for it takes `step`.
  template <typename Report>
  Report await(Duration step = {}) {
    REQUIRE(eventually([&] { return !is_quiet_after(step); }));
    const wire::Message report = reports.front();
    reports.pop_front();
    return std::get<Report>(report);
  }

  bool is_quiet_after(Duration step) {
    for (const wire::Message& report : agent.poll(now += step)) reports.push_back(report);
    return reports.empty();
  }

  DeviceAgent agent{{"cpu"},
                    false,
                    executor_command(FAKE_EXECUTOR, {.confinement = own_jobs_confinement()}),
                    10s,
                    log_nothing};
  TimePoint now = Clock::now();
  std::deque<wire::Message> reports;
  wire::LeaseId lease = 0;
  pid_t executor = 0;
};

constexpr const char* endless_script = "nanoseconds 1000000000000";

TEST_CASE("an executor is moved, stopped and resumed, and ended if that takes long") {
  LoneAgent lone;
  const wire::LeaseId held = lone.run(endless_script);
  const Cpus last = {allowed_cpus().back()};
  lone.agent.allow({.threads = 1, .cpus = last}, lone.now);
  CHECK(allowed_cpus(lone.executor) == last);

  lone.agent.allow({.stop_for = 30s}, lone.now);
  CHECK(eventually([&] { return is_stopped(lone.executor); }));
  const wire::LeaseId crossed = lone.run("pid");
  CHECK(lone.await<wire::LeaseReturned>().lease == crossed);
  for (int second = 0; second < 20; ++second) CHECK(lone.is_quiet_after(1s));
  lone.agent.allow({.threads = 1}, lone.now);
  CHECK(eventually([&] { return !is_stopped(lone.executor); }));

  lone.agent.allow({.stop_for = 3s}, lone.now);
  CHECK(lone.is_quiet_after(2s));
  CHECK(lone.await<wire::LeaseReturned>(1s).lease == held);
  CHECK(eventually([&] { return !is_running(lone.executor); }));

  // A job that comes meanwhile is loaded only afterwards.
  lone.agent.load({2, "cpu"});
  CHECK(!lone.agent.has_work());
  lone.agent.allow({.threads = 1}, lone.now);
  CHECK(lone.await<wire::JobLoaded>().job == 2);
}

TEST_CASE("a revoked lease gets a second to end, once it is its turn") {
  LoneAgent lone;
  lone.agent.revoke({1, lone.run("pid"), "cpu"});
  lone.await<wire::LeaseDone>();
  const wire::LeaseId first = lone.run(endless_script);
  const wire::LeaseId second = lone.run(endless_script);
  lone.agent.revoke({1, second, "cpu"});
  CHECK((lone.is_quiet_after(2s) && lone.is_quiet_after(2s)));
  lone.agent.revoke({1, first, "cpu"});
  CHECK((lone.is_quiet_after(0s) && lone.is_quiet_after(900ms)));
  CHECK(lone.await<wire::LeaseReturned>(100ms).lease == first);
  CHECK(lone.await<wire::LeaseReturned>().lease == second);
}

TEST_CASE("an executor that computes is never wedged, and one that hangs is") {
  LoneAgent lone;
  SUBCASE("blocked") { lone.run("hang 0"); }
  SUBCASE("stopped by someone else") {
    lone.run(endless_script);
    const double before = cpu_seconds(lone.executor).value();
    REQUIRE(eventually([&] { return cpu_seconds(lone.executor) > before + 0.01; }));
    for (int minute = 0; minute < 100; ++minute) REQUIRE(lone.is_quiet_after(1min));
    kill(lone.executor, SIGSTOP);
  }
  CHECK(lone.await<wire::LeaseCrashed>(1s).cause.find("hung") != std::string::npos);
  CHECK(eventually([&] { return !is_running(lone.executor); }));
}

TEST_CASE("another farm's processes are not the owner's, but a private farm's are") {
  TestBroker broker;
  TestWorker worker(broker, "bob");
  Background local({"integrate", "x[0]", "--dim", "1", "--samples", "1e14", "--method", "plain",
                    "--threads", "1", "--device", "cpu"});
  const pid_t submitter = local.process().id();
  REQUIRE(eventually(
      [&] { return family_of(submitter).size() > 2 && farm_family_of(submitter).size() == 1; }));
  Neighbours neighbours(allowed_cpus());
  neighbours.search();
  const Processes known = neighbours.processes();
  const auto is_known = [&](pid_t id) { return std::count(known.begin(), known.end(), id) > 0; };
  CHECK(is_known(broker.process().id()));
  CHECK(is_known(worker.process().id()));
  CHECK(!is_known(family_of(submitter).at(2)));
}

Loop start_desktop(const LocalBroker& broker, WorkerOptions options) {
  options.name = "ada";
  options.devices = {.threads = 1, .device = "cpu"};
  options.dedicated = true;  // for the priority: other tests must not starve it
  options.confinement = own_jobs_confinement();
  options.program = FAKE_EXECUTOR;
  return Loop([options, token = broker.token(Role::worker)](int stop) {
    Worker(token, options, stop).run();
  });
}

bool comes_to_show(const LocalBroker& broker, const std::string& state, const std::string& reason) {
  return eventually([&] {
    const auto workers = query_status(broker.token(Role::watch)).workers;
    return !workers.empty() && workers[0].state == state && workers[0].reason.starts_with(reason);
  });
}

TEST_CASE("a wedged executor does not stall a job on the farm's only device") {
  const LocalBroker broker;
  const Loop worker = start_desktop(broker, {.wedged_after = 200ms});
  Client client(broker.token(Role::submit));
  const JobId job = open_job(client);
  const std::string frozen = run_one(client, job, "pid");
  kill(std::stoi(frozen), SIGSTOP);
  CHECK(run_one(client, job, "pid") != frozen);
}

TEST_CASE("after a suspension a worker drops its work and joins anew") {
  const LocalBroker broker;
  std::atomic<int> hours = 0;
  const Loop worker = start_desktop(broker, {.time_suspended = [&] { return hours.load() * 1h; }});
  Client client(broker.token(Role::submit));
  const JobId job = open_job(client);
  const std::string before = run_one(client, job, "pid");
  hours = 8;
  CHECK(eventually([&] { return run_one(client, job, "pid") != before; }));
}

TEST_CASE("a worker on battery says so, and works once it is plugged in") {
  const TemporaryDirectory root;
  const fs::path battery = root.path() / "sys/class/power_supply/BAT0";
  fs::create_directories(battery);
  write_file(battery / "type", "Battery\n");
  write_file(battery / "status", "Discharging\n");
  const LocalBroker broker;
  const Loop worker =
      start_desktop(broker, {.owner = {.sensors = {Sensor::battery}, .root = root.path()}});
  Client client(broker.token(Role::submit));
  client.submit(open_job(client), {"echo", 1});
  CHECK(comes_to_show(broker, "yielding", "on battery"));
  write_file(battery / "status", "Charging\n");
  CHECK(await<RangeResult>(client).result == "echo");
}

TEST_CASE("a pause from afar outlasts the broker") {
  LocalBroker broker;
  const Loop worker = start_desktop(broker, {});
  CHECK(comes_to_show(broker, "idle", ""));
  steer(broker.token(Role::submit), {"pause", "ada"});
  CHECK(comes_to_show(broker, "paused", "paused from afar"));
  broker.stop();
  broker.start();
  CHECK(comes_to_show(broker, "paused", "paused from afar"));
  steer(broker.token(Role::submit), {"unpause", "ada"});
  Client client(broker.token(Role::submit));
  CHECK(run_one(client, open_job(client), "echo") == "echo");
}

TEST_CASE("a worker that leaves first finishes what it holds, for a bounded time") {
  const LocalBroker broker;
  const Pipe stop;
  std::string script = "nanoseconds 300000000";
  Duration limit = 30s;
  SUBCASE("a short lease") {}
  SUBCASE("an endless one") {
    script = endless_script;
    limit = 50ms;
  }
  auto worker = std::async(std::launch::async, [&] {
    Worker leaving(broker.token(Role::worker),
                   {.name = "ada",
                    .devices = {.threads = 1, .device = "cpu"},
                    .dedicated = true,
                    .confinement = own_jobs_confinement(),
                    .program = FAKE_EXECUTOR,
                    .limits = {.drain = limit}},
                   stop.read_end.get());
    leaving.run();
    char byte = 0;
    if (read(stop.read_end.get(), &byte, 1) == 1) leaving.drain();
  });
  Client client(broker.token(Role::submit));
  const JobId job = open_job(client);
  const pid_t executor = std::stoi(run_one(client, job, "pid"));
  const double before = cpu_seconds(executor).value();
  const BatchId held = client.submit(job, {script, 1});
  CHECK(eventually([&] { return cpu_seconds(executor) > before + 0.001; }));
  write_all(stop.write_end.get(), "!");
  worker.get();
  if (limit == 30s) CHECK(await<RangeResult>(client).batch == held);
  CHECK(eventually([&] { return query_status(broker.token(Role::watch)).workers.empty(); }));
}

}  // namespace
}  // namespace dicemill
