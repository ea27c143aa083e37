#pragma once

#include <doctest/doctest.h>

#include <future>

#include "broker/broker.hpp"
#include "common/base/range_set.hpp"
#include "common/client/client.hpp"
#include "tests/support/farm.hpp"
#include "worker/worker.hpp"

namespace dicemill {

using namespace std::chrono_literals;

/// Runs a loop on a thread of its own, until the descriptor that it is given becomes readable.
class Loop {
 public:
  explicit Loop(const std::function<void(int stop)>& run)
      : running_(std::async(std::launch::async, run, stop_.read_end.get())) {}
  ~Loop() { stop_.write_end = Descriptor(); }

 private:
  Pipe stop_;
  std::future<void> running_;
};

/// A real broker on a thread of this process, listening on loopback.
class LocalBroker {
 public:
  explicit LocalBroker(const Timeouts& patience = {})
      : options_{
            {"127.0.0.1", free_ports()}, new_master_secret(), folder_.path() / "files", patience} {
    start();
  }

  void start() {
    const auto broker = std::make_shared<Broker>(options_);
    loop_ = std::make_unique<Loop>([broker](int stop) { broker->run(stop); });
  }
  void stop() { loop_.reset(); }

  [[nodiscard]] Token token(Role role) const {
    return make_token(options_.master, role, options_.address);
  }
  [[nodiscard]] const fs::path& files() const { return options_.files; }

 private:
  TemporaryDirectory folder_;
  BrokerOptions options_;
  std::unique_ptr<Loop> loop_;
};

/// A real worker on a thread of this process, whose executors follow scripts.
inline Loop start_worker(const LocalBroker& broker, const std::string& name = "ada",
                         bool dedicated = true, const Confinement& confinement = {.sandbox = false},
                         unsigned threads = 1) {
  const WorkerOptions options{.name = name,
                              .devices = {.threads = threads, .device = "cpu"},
                              .dedicated = dedicated,
                              .confinement = confinement,
                              .program = FAKE_EXECUTOR};
  return Loop([options, token = broker.token(Role::worker)](int stop) {
    Worker(token, options, stop).run();
  });
}

/// The next event of this type. Those before it must be only news.
template <typename Event>
Event await(Client& client) {
  while (auto event = client.next(30s)) {
    if (auto* wanted = std::get_if<Event>(&*event)) return std::move(*wanted);
    const bool is_news = std::holds_alternative<Notice>(*event) ||
                         std::holds_alternative<PoolChanged>(*event) ||
                         std::holds_alternative<RangeResult>(*event);
    if (!is_news) throw Error("an unexpected event of type {}", event->index());
  }
  throw Error("the event did not come");
}

/// Takes results until `covered` holds this many items, checking that none comes twice.
inline std::vector<RangeResult> collect(Client& client, std::uint64_t items,
                                        RangeSet covered = {}) {
  std::vector<RangeResult> results;
  while (covered.size() < items) {
    const Range range = results.emplace_back(await<RangeResult>(client)).range;
    const std::uint64_t before = covered.size();
    covered.add(range);
    REQUIRE(covered.size() == before + range.size());
    REQUIRE(range.end <= items);
  }
  return results;
}

/// Opens a job that any CPU can run.
inline JobId open_job(Client& client, const std::map<std::string, fs::path>& files = {}) {
  const JobId job = client.open_job("scripted");
  client.add_variant(job, {{"cpu"}, files});
  return job;
}

/// The result of a one-item batch.
inline std::string run_one(Client& client, JobId job, const std::string& script) {
  client.submit(job, {script, 1});
  return await<RangeResult>(client).result;
}

}  // namespace dicemill
