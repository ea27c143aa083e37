#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "kernels/round.hpp"
#include "sampler/audit/wrong_device.hpp"

namespace dicemill {

struct Progress;

class TimeBook;

/// A range of a round, done.
struct Delivery {
  Range range;
  /// An encoded Reply.
  std::string reply;
  std::string worker;
  std::string device;
  /// How long the device computed.
  double seconds = 0;
};

/// Gets a model's rounds run somewhere.
class RoundRunner {
 public:
  virtual ~RoundRunner() = default;

  /// The round must live until all of it is delivered. The ranges in `done`, which rise, are not
  /// wanted, and neither is what is left of the round before.
  virtual void start(const Round& round, const std::vector<Range>& done) = 0;

  /// Delivers each item once. Returns nothing after about `timeout`, or on a signal. Throws an
  /// Error if the round cannot be done, and a WrongDevice if it finds one.
  virtual std::optional<Delivery> next(std::chrono::milliseconds timeout) = 0;

  /// Someone has cancelled the job: nothing more will be delivered.
  [[nodiscard]] virtual bool is_cancelled() const { return false; }

  /// Called often, for those who watch the farm.
  virtual void tell_progress(const Progress& /*progress*/) {}

  /// A point of the job has ended. Returns what its user should know of the way it was run.
  virtual std::vector<std::string> end_point() { return {}; }

  /// Where it keeps account of its devices' time; null if it does not.
  virtual TimeBook* time_book() { return nullptr; }

  // For a runner that checks its devices.

  /// A delivery would end the run with this complaint, because of these items. Once the checks have
  /// ended with no WrongDevice, it stands.
  virtual void doubt(const Delivery& /*delivery*/, Range /*items*/,
                     const std::string& /*complaint*/) {}

  /// Brings the checks of all that was delivered to their end, and returns whether they are there.
  /// Waits about `timeout` at most, and throws as `next` does.
  virtual bool settle(std::chrono::milliseconds /*timeout*/) { return true; }

  /// Some result is wrong, and the checks have yet to tell whose.
  [[nodiscard]] virtual bool has_dispute() const { return false; }

  /// No later round gets a result from this device.
  virtual void set_aside(const DeviceName& /*device*/) {}
  /// Whether, with this device, too few would be left that agree with this machine's CPU.
  virtual bool is_last_to_blame(const DeviceName& /*device*/) { return true; }
};

}  // namespace dicemill
