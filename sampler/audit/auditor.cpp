#include "sampler/audit/auditor.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "kernels/round.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

/// The share of a run's time that this machine spends on optional checks: while the run goes on,
/// and with those at its end. Twins take up to another 1% of the pool.
constexpr double running_share = 0.006;
constexpr double final_share = 0.008;
constexpr Duration patience_with_twin = 5s;
/// A large pool's results come far more often than the queue needs looking through.
constexpr Duration look_interval = 2ms;

std::string name_both(const Check& check) {
  const auto& [first, second] = std::pair(check.answers.front().first, check.answers.back().first);
  return fmt::format("{} on {} and {} on {}", first.second, first.first, second.second,
                     second.first);
}

bool has_timed_out(const std::string& reply) {
  const auto fault = decode_reply(reply).fault;
  return fault && fault->cause.kind == DM_TIMEOUT;
}

}  // namespace

void Auditor::work() {
  const TimePoint now = Clock::now();
  if (now < next_look_) return;
  next_look_ = now + look_interval;
  await_answer(0s);
  queue_.give_up_twins(now - patience_with_twin);
  start_next(running_share);
}

bool Auditor::settle(Duration timeout) {
  queue_.give_up_twins(TimePoint::max());
  await_answer(0s);
  start_next(final_share);
  if (!check_) return true;
  if (check_->need == Check::Need::optional) {
    const double left = spare_seconds(final_share) - in_seconds(Clock::now() - asked_);
    timeout = std::min(timeout, std::chrono::duration_cast<Duration>(left * 1s));
    if (left <= 0) {
      spent_seconds_ += in_seconds(Clock::now() - asked_);
      executor_.reset();
      check_.reset();
    }
  }
  await_answer(timeout);
  return false;
}

bool Auditor::has_dispute() const {
  return queue_.has_dispute() || (check_ && check_->need == Check::Need::dispute);
}

double Auditor::spare_seconds(double share) const {
  return share * in_seconds(Clock::now() - start_) - spent_seconds_;
}

void Auditor::start_next(double share) {
  if (check_) return;
  if (auto check = queue_.take(spare_seconds(share))) ask(std::move(*check));
}

void Auditor::ask(Check check) {
  try {
    if (!executor_) executor_.emplace(compiled_, program_);
  } catch (const Error& error) {
    // Unchecked results could be wrong, and nobody would know.
    throw Error("{}; this machine needs that program to check the farm's results", error.what());
  }
  executor_->ask(check.round, check.range);
  check_ = std::move(check);
  asked_ = Clock::now();
}

void Auditor::await_answer(Duration timeout) {
  if (!check_ || !executor_) return;
  const auto answer = executor_->answer(timeout);
  if (!answer) return;
  Check check = std::move(*check_);
  check_.reset();
  spent_seconds_ += answer->seconds;
  if (!answer->reply || has_timed_out(*answer->reply)) {
    executor_.reset();
    first_opinion_.reset();
    return abstain(check, answer->reply ? "the model outlasted its timeout" : answer->trouble);
  }
  const std::string own = fingerprint(*answer->reply);
  if (own == fault_fingerprint) executor_.reset();
  judge(std::move(check), own);
}

void Auditor::judge(Check check, const std::string& own) {
  const auto earlier = std::exchange(first_opinion_, std::nullopt);
  if (earlier && *earlier != own) {
    throw Error("this machine's CPU computed the same samples twice, with different results, so {}",
                not_deterministic);
  }
  std::vector<DeviceName> wrong;
  for (const auto& [device, answer] : check.answers) {
    if (answer != own) {
      wrong.push_back(device);
    } else if (own != fault_fingerprint) {
      confirmed_.insert(device);
    }
  }
  if (wrong.empty()) return;
  if (!earlier) {
    // Before anyone is blamed, a fresh process must come to the same.
    executor_.reset();
    check.need = Check::Need::dispute;
    first_opinion_ = own;
    return ask(std::move(check));
  }
  if (wrong.size() > 1) {
    throw Error("{} differ from each other and from this machine's CPU on the same samples, so {}",
                name_both(check), not_deterministic);
  }
  const DeviceName& device = wrong.front();
  queue_.dismiss(device);
  confirmed_.erase(device);
  const std::string deed = check.complaint.empty()
                               ? "gave a result that differs from this machine's CPU's"
                               : fmt::format(
                                     "failed on samples that this machine's CPU computes "
                                     "soundly ({})",
                                     check.complaint.substr(0, check.complaint.find(';')));
  throw WrongDevice{device, fmt::format("{} on {} {}", device.second, device.first, deed)};
}

void Auditor::abstain(const Check& check, const std::string& why) {
  if (!check.complaint.empty()) return;  // the run ends with it
  if (check.need == Check::Need::dispute) {
    throw Error(
        "results differ for the same samples, and this machine's CPU cannot tell which is right "
        "({}); start a new run from another machine",
        why);
  }
  if (std::exchange(has_abstained_, true)) return;
  tell_(fmt::format("warning: this machine's CPU could not check a result of the farm: {}", why));
}

}  // namespace dicemill
