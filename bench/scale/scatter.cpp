#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <unordered_set>

#include "bench/peers/workload.hpp"
#include "bench/scale/crowd.hpp"
#include "bench/scale/scale.hpp"
#include "common/client/client.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill::scale {
namespace {

constexpr std::size_t scattered_bytes = 18'000;

// By the kernel's count. Nothing if the descriptor is not a TCP connection.
std::optional<std::uint64_t> bytes_sent_on(int descriptor) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return std::nullopt;
  return info.tcpi_bytes_acked;
}

int only_connection() {
  for (int descriptor = 3; descriptor < 1024; ++descriptor) {
    if (bytes_sent_on(descriptor)) return descriptor;
  }
  throw Error("the client has no TCP connection");
}

/// A client, a broker and a crowd. In a round each connection gets one item.
class Scatterer {
 public:
  explicit Scatterer(std::size_t count) : crowd_(parse_token(broker_.token("worker")), count) {
    if (!eventually([&] { return crowd_.check(), client_.workers().size() == count; })) {
      throw Error("the connections did not all join");
    }
    client_.add_variant(job_, {{"crowd"}});
    data_.resize(count);
    fill(stamp_bytes);
    // Early rounds reach only the connections that have loaded the job, so repeat until all have.
    if (!eventually([&] { return scatter(); })) throw Error("no round reached every connection");
  }

  void fill(std::size_t bytes) {
    std::mt19937_64 random;
    receipts_.clear();
    for (std::string& data : data_) {
      data.resize(bytes);
      std::generate(data.begin(), data.end(), [&] { return static_cast<char>(random()); });
      receipts_.push_back(receipt_for(data));
    }
  }

  /// Sends different data to each connection. False if one of them got more than one item.
  bool scatter() {
    for (std::size_t item = 0; item < data_.size(); ++item) {
      ++last_stamp_;
      std::memcpy(data_[item].data(), &last_stamp_, stamp_bytes);
      std::memcpy(receipts_[item].data(), &last_stamp_, stamp_bytes);
    }
    client_.submit(job_, {.items = data_.size(), .largest_range = 1, .inputs = data_});
    return collect([this](std::uint64_t item) -> const std::string& { return receipts_[item]; });
  }

  /// All get the same data.
  bool broadcast() {
    client_.submit(job_, {.payload = data_[0], .items = data_.size(), .largest_range = 1});
    return collect([this](std::uint64_t) -> const std::string& { return receipts_[0]; });
  }

  [[nodiscard]] std::uint64_t bytes_from_client() const {
    if (const auto bytes = bytes_sent_on(clients_connection_)) return *bytes;
    throw Error("cannot count the bytes that the client has sent");
  }
  [[nodiscard]] pid_t broker() { return broker_.process().id(); }

 private:
  bool collect(const auto& receipt_of) {
    std::unordered_set<std::string> workers(2 * data_.size());
    for (std::size_t answers = 0; answers < data_.size();) {
      auto event = client_.next(std::chrono::seconds(20));
      if (!event) {
        crowd_.check();
        throw Error("no answer came for 20 s");
      }
      auto* result = std::get_if<RangeResult>(&*event);
      if (result == nullptr) continue;
      if (result->range.size() != 1 || result->result != receipt_of(result->range.begin)) {
        throw Error("{} did not get the data of item {}", result->worker, result->range.begin);
      }
      workers.insert(std::move(result->worker));
      ++answers;
    }
    return workers.size() == data_.size();
  }

  TestBroker broker_;
  Client client_{parse_token(broker_.token("submit"))};
  int clients_connection_ = only_connection();
  Crowd crowd_;
  JobId job_ = client_.open_job("scatter");
  std::vector<std::string> data_;
  std::vector<std::string> receipts_;
  std::uint64_t last_stamp_ = 0;
};

}  // namespace

std::string measure_scatter(std::size_t connections) {
  Scatterer farm(connections);
  farm.fill(scattered_bytes);
  std::size_t rounds = 0;
  std::size_t even_rounds = 0;
  const double seconds = peers::median_seconds([&] {
    ++rounds;
    even_rounds += farm.scatter() ? 1 : 0;
  });
  if (2 * even_rounds <= rounds) throw Error("most rounds did not reach every connection");

  constexpr int broadcasts = 4;
  const std::uint64_t before = farm.bytes_from_client();
  for (int round = 0; round < broadcasts; ++round) farm.broadcast();
  const double copies =
      static_cast<double>(farm.bytes_from_client() - before) / broadcasts / scattered_bytes;
  return fmt::format(
      R"({{"microseconds_per_worker": {:.2f}, "copies_of_shared_data_sent": {:.2f}}})",
      seconds / static_cast<double>(connections) * 1e6, copies);
}

simulator::Lan::Costs measure_costs() {
  constexpr std::size_t connections = 256;
  // Each item takes three messages: the lease, its answer, and the result for the client.
  constexpr double messages_per_worker = 3;
  Scatterer farm(connections);
  const auto seconds_per_worker = [&](std::size_t bytes) {
    farm.fill(bytes);
    const double before = cpu_seconds_of(farm.broker());
    double workers = 0;
    for (const TimePoint end = Clock::now() + std::chrono::seconds(1); Clock::now() < end;) {
      farm.scatter();
      workers += connections;
    }
    return (cpu_seconds_of(farm.broker()) - before) / workers;
  };
  const double small = seconds_per_worker(stamp_bytes);
  const double large = seconds_per_worker(scattered_bytes);
  return {small / messages_per_worker, (large - small) / (2 * scattered_bytes), true};
}

}  // namespace dicemill::scale
