#include <fmt/format.h>

#include <array>
#include <csignal>
#include <random>

#include "tests/cli/workspace.hpp"
#include "tests/faults/hosts.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"
#include "tests/support/skip.hpp"

namespace dicemill {
namespace {

constexpr int out_of_samples = 3;

/// A broker and three workers, all real processes, to which things keep happening. With `hosts`,
/// each worker has one of its own, and the rest runs on the hub.
class Churn {
 public:
  explicit Churn(const Hosts* hosts)
      : hosts_(hosts),
        address_(fmt::format("{}:{}", hosts != nullptr ? Hosts::hub_address : "127.0.0.1",
                             free_ports())) {
    start_broker();
    for (const char* role : {"worker", "submit"}) {
      folder_.write(role, folder_.run({"token", role, "--state", "state"}).out);
    }
    for (std::size_t host = 1; host <= workers_.size(); ++host) start_worker(host);
  }

  /// The job's result; nothing if it was over before the broker's second restart.
  std::optional<Json> run(const Words& job) {
    const Capture out;
    Child sampler(command(Hosts::hub, job + Words{"--json", "--farm", "@submit"}, out));
    const auto is_over = [&] { return sampler.poll().has_value(); };
    int restarts = 0;
    const TimePoint deadline = Clock::now() + std::chrono::minutes(5);
    for (std::size_t step = 1; !is_over(); ++step) {
      REQUIRE_MESSAGE(Clock::now() < deadline, log_.text());
      // One worker at a time is in trouble, while the others get some work done.
      const std::size_t host = 1 + random_() % workers_.size();
      const std::size_t fault = step % (hosts_ != nullptr ? 3 : 2);
      strike(host, fault);
      const std::uint64_t before = items_done();
      const bool progress =
          eventually([&] { return is_over() || items_done() > before; }, std::chrono::seconds(1));
      if (progress && !is_over() && restarts < 2 && step >= 3 * (restarts + 1UL)) {
        start_broker();
        ++restarts;
      }
      mend(host, fault);
    }
    REQUIRE_MESSAGE(sampler.wait().status == out_of_samples, log_.text());
    if (restarts < 2) return std::nullopt;
    return Json::parse(out.text());
  }

 private:
  enum Fault : std::size_t { killed, frozen, cut_off };

  void strike(std::size_t host, std::size_t fault) {
    if (fault == killed) worker(host).reset();
    if (fault == frozen) signal_all(host, SIGSTOP);
    if (fault == cut_off) hosts_->cut_off(host);
  }

  void mend(std::size_t host, std::size_t fault) {
    if (fault == killed) start_worker(host);
    if (fault == frozen) signal_all(host, SIGCONT);
    if (fault == cut_off) hosts_->reconnect(host);
  }

  // As when a machine is suspended, the executors stop too.
  void signal_all(std::size_t host, int signal) {
    const pid_t id = worker(host).value().id();
    kill(id, signal);
    for (const pid_t process : descendants(id)) kill(process, signal);
  }

  void start_broker() {
    broker_.reset();
    const Capture err;
    Command broker = command(Hosts::hub, {"broker", "--listen", address_, "--state", "state"}, err);
    broker.descriptors.back() = err.descriptor();
    broker_.emplace(broker);
    REQUIRE_MESSAGE(eventually([&] { return contains(err.text(), "listening"); }), err.text());
  }

  void start_worker(std::size_t host) {
    Words words = {"worker", "--farm", "@worker", "--dedicated", "--device=cpu", "--threads=1"};
    if (!has_landlock()) words.emplace_back("--no-sandbox");
    words.push_back(fmt::format("--name=w{}", ++joins_));
    worker(host).emplace(command(host, words, log_));
  }

  [[nodiscard]] std::uint64_t items_done() const {
    const Finished status =
        run_command(command(Hosts::hub, {"status", "--json", "--farm", "@submit"}, log_));
    REQUIRE_MESSAGE(status.exit.succeeded(), status.err);
    const Json jobs = Json::parse(status.out).at("jobs");
    return jobs.empty() ? 0 : jobs.back().at("items_done").get<std::uint64_t>();
  }

  [[nodiscard]] Command command(std::size_t host, const Words& words, const Capture& out) const {
    const Words entry = hosts_ != nullptr ? hosts_->enter(host) : Words{};
    return {.arguments = entry + Words{DICEMILL_PROGRAM} + words,
            .directory = folder_.path(),
            .descriptors = {-1, out.descriptor(), log_.descriptor()}};
  }

  std::optional<Child>& worker(std::size_t host) { return workers_.at(host - 1); }

  const Hosts* hosts_;
  std::string address_;
  Workspace folder_;
  Capture log_;
  std::optional<Child> broker_;
  std::array<std::optional<Child>, 3> workers_;
  int joins_ = 0;
  std::mt19937 random_{1};
};

void check_same_bits_under_churn(const Hosts* hosts) {
  // A fast machine needs a longer job.
  for (std::uint64_t samples = 10'000'000;; samples *= 3) {
    const Words job = {
        "run", example("slab.toml"), "--samples", std::to_string(samples), "--rel-error", "1e-9"};
    const auto churned = Churn(hosts).run(job);
    if (!churned) continue;
    CHECK(churned->at("workers").size() >= 3);
    CHECK(bits_of(*churned) ==
          bits_of(Workspace().result(job + Words{"--device=cpu"}, out_of_samples)));
    return;
  }
}

TEST_CASE("kills, freezes, joins and two broker restarts change no bit") {
  check_same_bits_under_churn(nullptr);
}

TEST_CASE("nor do they on hosts that can only dial out, and that are cut off now and then") {
  if (const std::string obstacle = Hosts::obstacle(); !obstacle.empty()) {
    return skip("it takes user namespaces, iproute2 and nftables: " + obstacle);
  }
  const Hosts hosts(3);
  check_same_bits_under_churn(&hosts);
  CHECK((hosts.has_lost_packets(1) || hosts.has_lost_packets(2) || hosts.has_lost_packets(3)));
}

}  // namespace
}  // namespace dicemill
