#include "sampler/run/parallel_points.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

#include "common/base/os/signals.hpp"
#include "kernels/device.hpp"

namespace dicemill {
namespace {

/// Each point runs on a thread of its own. Only the caller's thread talks to the farm: it submits
/// the rounds that the points ask for, and hands each its deliveries.
class PointThreads {
 public:
  PointThreads(FarmRounds& farm, const std::vector<std::size_t>& points, const ParallelPoints& how)
      : farm_(farm), points_(points), how_(how) {}
  PointThreads(const PointThreads&) = delete;
  PointThreads& operator=(const PointThreads&) = delete;
  ~PointThreads() { stop(); }

  void run() {
    const std::size_t count = points_at_once(points_.size());
    for (const SignalBlock block; threads_.size() < count;) {
      threads_.emplace_back(
          [this, &mailbox = mailboxes_.emplace_back(*this)] { run_points(mailbox); });
    }
    for (std::size_t left = points_.size(); left > 0 && !is_stopping_ && how_.goes_on();) {
      news_.clear();
      submit_requests();
      left -= hand_over_results();
      if (left == 0) break;
      if (auto delivery = farm_.next_of_any(poll_interval, news_.descriptor()))
        route(std::move(*delivery));
    }
    stop();
    hand_over_results();
  }

 private:
  struct Mailbox final : RoundSource {
    explicit Mailbox(PointThreads& threads) : all(threads) {}

    void start(const Round& round, const std::vector<Range>& done, RoundUse use) override {
      all.post([&] { all.requests_.push_back({this, round, done, use}); });
    }
    std::optional<Delivery> next(std::chrono::milliseconds timeout) override {
      std::unique_lock lock(all.mutex_);
      arrival.wait_for(lock, timeout, [this] { return !deliveries.empty() || all.is_stopping_; });
      if (deliveries.empty()) return std::nullopt;
      Delivery delivery = std::move(deliveries.front());
      deliveries.pop_front();
      return delivery;
    }

    PointThreads& all;
    std::deque<Delivery> deliveries;
    std::condition_variable arrival;
    /// Of its latest round. Only the caller's thread uses it.
    BatchId batch = 0;
  };
  struct Request {
    Mailbox* from = nullptr;
    Round round;
    std::vector<Range> done;
    RoundUse use;
  };

  void post(const std::function<void()>& change) {
    {
      const std::lock_guard lock(mutex_);
      change();
    }
    news_.set();
  }

  void run_points(Mailbox& mailbox) {
    try {
      for (std::size_t index = 0; !is_stopping_ && (index = next_point_++) < points_.size();) {
        Result result = how_.run(points_[index], mailbox, [this] { return !is_stopping_; });
        if (result.is_final)
          post([&] { results_.emplace_back(points_[index], std::move(result)); });
      }
    } catch (...) {
      post([this] { is_stopping_ = true; });
    }
  }

  template <typename Items>
  Items take_all(Items& items) {
    const std::lock_guard lock(mutex_);
    return std::exchange(items, {});
  }

  void submit_requests() {
    for (const Request& request : take_all(requests_)) {
      request.from->batch = farm_.add_round(request.round, request.done, request.use);
    }
  }

  std::size_t hand_over_results() {
    auto results = take_all(results_);
    for (auto& [point, result] : results) how_.finished(point, std::move(result));
    return results.size();
  }

  void route(Delivery delivery) {
    const auto mailbox =
        std::find_if(mailboxes_.begin(), mailboxes_.end(),
                     [&](const Mailbox& each) { return each.batch == delivery.batch; });
    if (mailbox == mailboxes_.end()) return;
    {
      const std::lock_guard lock(mutex_);
      mailbox->deliveries.push_back(std::move(delivery));
    }
    mailbox->arrival.notify_one();
  }

  void stop() {
    post([this] { is_stopping_ = true; });
    for (Mailbox& mailbox : mailboxes_) mailbox.arrival.notify_one();
    threads_.clear();
  }

  FarmRounds& farm_;
  const std::vector<std::size_t>& points_;
  const ParallelPoints& how_;
  std::atomic<std::size_t> next_point_ = 0;
  std::atomic<bool> is_stopping_ = false;
  Wakeup news_;
  /// Guards the requests, the results and the mailboxes' deliveries.
  std::mutex mutex_;
  std::vector<Request> requests_;
  std::vector<std::pair<std::size_t, Result>> results_;
  std::list<Mailbox> mailboxes_;
  std::vector<std::jthread> threads_;
};

}  // namespace

// Enough that some have a round on the farm while all of this machine's cores think.
std::size_t points_at_once(std::size_t points) {
  return std::min<std::size_t>(std::min(6 + 2 * available_cores(), 64U), points);
}

void run_side_by_side(FarmRounds& farm, const std::vector<std::size_t>& points,
                      const ParallelPoints& how) {
  PointThreads(farm, points, how).run();
}

}  // namespace dicemill
