#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "dicemill/job.hpp"
#include "dicemill/result.hpp"
#include "dicemill/round.hpp"
#include "dicemill/samples.hpp"
#include "dicemill/time_kinds.hpp"

// Reading a run file. Start with RunReader, at the end of this file.

namespace dicemill {

/// A worker's name, and the id of one of its devices.
using DeviceName = std::pair<std::string, std::string>;

/// Names one round. Points and rounds count from 0, and a job without a sweep has one point.
struct RoundKey {
  std::size_t point = 0;
  std::size_t round = 0;

  auto operator<=>(const RoundKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The rounds from `first` to `last`, both included, of every point.
struct RoundRange {
  std::size_t first = 0;
  std::size_t last = std::numeric_limits<std::size_t>::max();
};

/// How far one point has come.
struct StoredPoint {
  Result result;
  /// If not, `result` has the estimates of the last stored round, no bins and no warnings, and its
  /// status is `interrupted`.
  bool has_ended = false;
  /// A release whose methods differ from this one's chose some of its rounds.
  bool has_other_methods = false;
  /// The round at which other methods took over from those that began the run, or else 0.
  std::size_t takeover_round = 0;
};

struct RoundSummary {
  std::size_t round = 0;
  /// How many samples it asked for, and how many are done. One call of a program counts as one.
  std::uint64_t samples = 0;
  std::uint64_t samples_done = 0;
  /// The run's budget of samples when the round was chosen.
  std::uint64_t budget = 0;
  /// How long its point had run when the round was stored.
  double seconds = 0;
  /// Whether its `Round` wants values, and has boxes.
  bool wants_values = false;
  bool has_boxes = false;
  /// Its samples are groups of points for Sobol indices.
  bool is_for_indices = false;
};

/// An estimate as it stood after a round, with the samples and time that its point had used.
struct RoundEstimate {
  std::size_t round = 0;
  std::uint64_t samples = 0;
  double seconds = 0;
  Estimate estimate;
};

/// What one device computed of one round.
struct DeviceShare {
  DeviceName device;
  RoundKey round;
  std::uint64_t samples = 0;
  double seconds = 0;
};

/// A stretch of one device's time, in seconds on the run's clock. That clock starts at 0, and
/// stands still between a stop and a resume. A device's spans never overlap.
struct Span {
  DeviceName device;
  std::uint64_t threads = 1;
  /// The oldest round that was under way. A sweep may run several points at once, and the span
  /// then includes the device's work for the others.
  RoundKey round;
  double begin = 0;
  double end = 0;
  /// What the time was spent on. These add up to `end - begin`.
  Times seconds;
  /// The round could not end until this device's range was done.
  bool held_up = false;
};

/// Reads a run file of this release or an earlier one, and never changes it.
///
///     RunReader run("slab-1.run");
///     write_table(std::cout, run.result());
///     run.each_estimate(0, "reflected", [](const RoundEstimate& step) { ... });
///
/// Each call loads only what it returns, and the `each_` functions hold one item at a time. The run
/// may still be going: a call sees what is stored by then, and locks the file only until it
/// returns. A callback may call any function here but the one that called it.
///
/// Use a reader from one thread at a time. A file that is missing, damaged or too new gives a
/// std::runtime_error whose message is for the user.
class RunReader {
 public:
  /// How much is checked for damage at the start. Checking all of it reads the whole file once.
  enum class Check : std::uint8_t { whole_file, header_only };

  explicit RunReader(const std::filesystem::path& path, Check check = Check::whole_file);
  RunReader(RunReader&&) noexcept;
  RunReader& operator=(RunReader&&) noexcept;
  ~RunReader();

  /// As it ran: with all flags applied, its tables, and the defaults of its goal.
  [[nodiscard]] const Job& job() const;
  /// The text of the model's C file and of its own headers, by their absolute paths.
  [[nodiscard]] const std::map<std::string, std::string>& sources() const;
  /// In UTC, such as "2025-03-01T14:05:59Z".
  [[nodiscard]] std::string created() const;
  [[nodiscard]] bool is_running() const;
  /// The run's clock at the end of its last span. It can be less than the sum of the points'
  /// seconds, because points may run at the same time.
  [[nodiscard]] double seconds() const;

  /// The results of all points so far.
  [[nodiscard]] JobResult result() const;
  [[nodiscard]] std::size_t points() const;
  [[nodiscard]] StoredPoint point(std::size_t point) const;

  // These two go through a point's rounds in order.
  void each_round(std::size_t point, const std::function<void(const RoundSummary&)>& take) const;
  /// `name` is one of the result's names. Rounds that gave no estimate of it are skipped.
  void each_estimate(std::size_t point, const std::string& name,
                     const std::function<void(const RoundEstimate&)>& take) const;

  /// Where a round put its samples. Its `sieve`, its `excuses_failures` and the constants of
  /// statistics are not stored.
  [[nodiscard]] Round proposal(RoundKey key) const;

  /// The few samples that a run with statistics keeps for plots, which all have the weight 1.
  /// `Farm::samples` makes more.
  [[nodiscard]] Samples kept_samples(std::size_t point) const;

  void each_share(const std::function<void(const DeviceShare&)>& take,
                  RoundRange rounds = {}) const;
  /// In the order in which they began.
  void each_span(const std::function<void(const Span&)>& take, RoundRange rounds = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dicemill
