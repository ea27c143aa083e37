#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/cpu/guard.hpp"
#include "kernels/cpu/model_object.hpp"
#include "kernels/points.hpp"
#include "kernels/round.hpp"

namespace dicemill {

/// A block at a time is fast, but the first fault can only be traced to its sample, and a timeout
/// only be judged, a sample at a time. A model with loops may also run across lanes, many blocks at
/// a time.
enum class Pace { by_block, by_sample, across_lanes };

/// Across lanes, the last few samples of a strip leave most lanes idle. With this many, that is
/// cheap.
inline constexpr std::uint64_t longest_strip = 4096;

/// Unlike other crashes, it has damaged nothing.
bool is_failed_assert(const dm_fault& fault);

/// One thread's means to take samples through a model's stages, and the sums that it has so far.
class alignas(128) Evaluator {
 public:
  Evaluator(const ModelObject& object, const Shape& shape, const double* data);

  /// The round must outlive its use here.
  void set_round(const Round& round);

  /// Pieces must come in rising order. If the round wants values, they are written to `values`.
  /// After a fault the sums mean nothing.
  std::optional<Fault> run(const Guard& guard, const StrandPiece& piece, Pace pace, double* values);

  /// The sums of all pieces since the last call.
  std::vector<SlotSum> take_sums();

 private:
  struct alignas(64) Lanes {
    double values[DM_LANES];
  };

  void run_blocks(const StrandPiece& piece, std::uint64_t done, Pace pace, double* values);
  void run_strip(int begin, int end, double* values);
  void finish_alone(int sample, std::uint64_t tallies_done);
  /// Makes `block_` the block of the strip that has this number.
  void turn_to_block(int number);
  void make_points();
  void run_block(int begin, int end, Pace pace, double* values);
  void collect(int begin, int end, double* values);
  void add(std::uint32_t slot, const dm_block_sum& sum);
  void tally(int lane, int slot, double value);
  void close_strand();
  [[noreturn]] void fail(int lane, dm_fault fault);
  [[nodiscard]] bool is_excused(int lane) const;
  /// Makes an output that is not finite zero, or fails.
  void excuse(int output, int lane);
  [[nodiscard]] double weighted(int output, int lane) const;

  const ModelObject& object_;
  Shape shape_;
  Planner planner_;
  /// One, unless the model can run across lanes.
  std::size_t strip_blocks_;
  std::vector<Lanes> points_, weights_, values_;
  dm_strip strip_{};
  std::vector<dm_block_sum> block_sums_;
  dm_block block_{};
  bool wants_raw_values_ = false;
  /// The block whose points and weights are at hand.
  std::optional<std::uint64_t> points_address_;
  /// The lane that is running, or that failed.
  volatile int lane_ = 0;

  std::uint32_t strand_ = 0;
  std::vector<BinnedSum> sums_;
  /// The slots in use, so that a histogram costs what is tallied, not what it could hold.
  std::vector<std::uint32_t> touched_;
  std::vector<SlotSum> closed_;
};

}  // namespace dicemill
