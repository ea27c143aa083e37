#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sampler/audit/wrong_device.hpp"
#include "sampler/rounds/poll.hpp"
#include "sampler/rounds/round_source.hpp"
#include "sampler/store/stored_job.hpp"

namespace dicemill {

class CompiledModel;

/// Checks on the devices that compute a compiled model.
class Audits {
 public:
  virtual ~Audits() = default;

  /// A delivery would end the run with this complaint, because of these items. Once the checks have
  /// ended with no WrongDevice, it stands.
  virtual void doubt(const Delivery& delivery, Range items, const std::string& complaint) = 0;
  /// Brings the checks of all that was delivered to their end, and returns whether they are there.
  /// Waits about `timeout` at most, and throws as `RoundSource::next` does.
  virtual bool settle(std::chrono::milliseconds timeout) = 0;
  /// Some result is wrong, and the checks have yet to tell whose.
  [[nodiscard]] virtual bool has_dispute() const = 0;

  /// No later round gets a result from this device.
  virtual void set_aside(const DeviceName& device) = 0;
  /// Whether, with this device, too few would be left that agree with this machine's CPU.
  virtual bool is_last_to_blame(const DeviceName& device) = 0;
};

/// Checks on a user's own programs.
class ProgramChecks {
 public:
  virtual ~ProgramChecks() = default;

  /// `comparisons` are the point's from before a resume, or empty.
  virtual void begin_point(std::string_view comparisons) = 0;
  /// Comes after a round, and may make calls of its own that count in no result. Throws an
  /// InputError if a program's calls are not independent.
  virtual void check_round(const Round& round, const Poll& poll) = 0;
  /// A warning, if two variants differ by more than chance explains, and by more than what is
  /// negligible for that output.
  [[nodiscard]] virtual std::optional<std::string> disagreement(
      const std::vector<double>& negligible) const = 0;
  /// What each variant has given in this point, for the run file. Empty if there is just one.
  [[nodiscard]] virtual std::string comparisons() const = 0;
};

/// The calls of a solver that need not be made again.
struct KnownCalls {
  Calls outputs;
  /// Gets each call that is made.
  std::function<void(const std::string& key, const std::vector<double>& outputs)> on_new = {};
  /// Comes after each delivery or wait, so that new calls can be committed.
  std::function<void()> on_poll = {};
};

/// What a run's rounds are computed with. A part that does not apply is null.
struct Backend {
  RoundSource& runner;
  const CompiledModel* compiled = nullptr;
  Audits* audits = nullptr;
  ProgramChecks* programs = nullptr;
  /// Whether someone has cancelled the job on its farm, so that nothing more will be delivered.
  std::function<bool()> is_cancelled = [] { return false; };
  KnownCalls* calls = nullptr;
};

}  // namespace dicemill
