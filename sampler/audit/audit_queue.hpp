#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "common/base/clock.hpp"
#include "common/client/client.hpp"
#include "sampler/audit/wrong_device.hpp"

namespace dicemill {

/// Stands for a reply in comparisons. All faults have the same, since a NaN's bits may differ.
std::string fingerprint(const std::string& reply);
inline constexpr const char* fault_fingerprint = "fault";

/// A range for this machine's CPU to compute again.
struct Check {
  enum class Need {
    /// Made as far as the budget goes.
    optional,
    /// Its device has had no check yet.
    first,
    /// Something is known to be wrong: twins differ, or a device has reported a fault.
    dispute,
  };

  Need need = Need::optional;
  /// The encoded round.
  std::shared_ptr<const std::string> round;
  Range range;
  /// The fingerprint of what each device made of it.
  std::vector<std::pair<DeviceName, std::string>> answers;
  /// How long the first of them computed.
  double seconds = 0;
  /// What that one's reply would end the run with, if anything.
  std::string complaint = {};
};

/// Compares twins, and says what this machine's CPU should check next. It does no I/O, and its
/// memory is bounded.
class AuditQueue {
 public:
  /// Its results can be checked for as long as the caller keeps what this returns.
  std::shared_ptr<const std::string> begin_round(BatchId batch, std::string round);
  /// Unless it `needs_checks`, a result only serves to be compared with its twin.
  void add(const RangeResult& result, TimePoint now, bool needs_checks = true);
  void add_repeat(const RangeResult& result);
  /// The device's reply for this range of the latest round is a fault, or makes no sense.
  void doubt(const DeviceName& device, Range range, std::string complaint);
  /// Stops waiting for the twins of results that came before this time.
  void give_up_twins(TimePoint before);

  /// The most urgent check. An optional one took its device no longer than `spare_seconds`.
  std::optional<Check> take(double spare_seconds);
  [[nodiscard]] bool has_dispute() const;
  /// Drops all that waits of a device that is set aside, and ignores it from now on.
  void dismiss(const DeviceName& device);

 private:
  struct Twin {
    Check check;
    bool is_audit = false;
    TimePoint since;
  };
  struct Record {
    /// Whether this machine's CPU has had, or is about to have, a range of it.
    bool is_checked = false;
    bool has_matched = false;
    /// Its latest audit that no twin has settled.
    std::optional<Check> waiting;
    std::uint64_t last_turn = 0;
  };

  void leave_to_cpu(Check check);
  void forget_old_rounds();

  std::map<BatchId, std::shared_ptr<const std::string>> rounds_;
  /// By batch and range.
  std::map<std::tuple<BatchId, std::uint64_t, std::uint64_t>, Twin> twins_;
  std::map<DeviceName, Record> devices_;
  std::set<DeviceName> dismissed_;
  /// Disputes, then first checks.
  std::deque<Check> urgent_;
  std::uint64_t turns_ = 0;
};

}  // namespace dicemill
