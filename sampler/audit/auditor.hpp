#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/base/log.hpp"
#include "sampler/audit/audit_queue.hpp"
#include "sampler/audit/background_check.hpp"

namespace dicemill {

inline constexpr const char* not_deterministic =
    "the model is not deterministic; look for a local or an element of an array that is read "
    "before it is set, or an index out of range";

/// Has this machine's CPU make the checks that its queue asks for, within a budget, and judges
/// them. `work` and `settle` throw a WrongDevice, or an Error if no device is to blame for a
/// mismatch.
class Auditor {
 public:
  /// The model must outlive this. `program` is `dicemill`.
  Auditor(const CompiledModel& compiled, fs::path program, Log tell)
      : compiled_(compiled), program_(std::move(program)), tell_(std::move(tell)) {}

  AuditQueue& queue() { return queue_; }

  /// Moves the checks on. Never waits.
  void work();
  /// Waits about `timeout` at most. Returns whether the checks have come to their end.
  bool settle(Duration timeout);

  [[nodiscard]] bool has_dispute() const;
  /// The devices that this machine's CPU has agreed with.
  [[nodiscard]] const std::set<DeviceName>& confirmed() const { return confirmed_; }

 private:
  [[nodiscard]] double spare_seconds(double share) const;
  void start_next(double share);
  void ask(Check check);
  void await_answer(Duration timeout);
  void judge(Check check, const std::string& own);
  void abstain(const Check& check, const std::string& why);

  const CompiledModel& compiled_;
  fs::path program_;
  Log tell_;
  AuditQueue queue_;
  std::optional<BackgroundCheck> executor_;
  /// What the local executor is working on, and since when.
  std::optional<Check> check_;
  TimePoint asked_;
  /// What it made of that check before, if this is its second go.
  std::optional<std::string> first_opinion_;
  std::set<DeviceName> confirmed_;
  TimePoint start_ = Clock::now();
  TimePoint next_look_;
  double spent_seconds_ = 0;
  bool has_abstained_ = false;
};

}  // namespace dicemill
