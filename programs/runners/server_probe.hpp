#pragma once

#include <cstddef>
#include <functional>
#include <random>
#include <vector>

#include "programs/program_wire.hpp"

namespace dicemill {

/// Finds out whether a serving program's points share their random numbers.
///
/// It asks for the same points three times, always with new seeds: twice in one order, and once
/// with each point moved by one place. If the points are independent, a point's second value is as
/// likely to be the nearer to its first as its third value is, whatever their distribution. If the
/// random numbers follow the place in the batch, the second is always the nearer.
class ServerProbe {
 public:
  /// Returns the unweighted outputs of a batch, point after point.
  using Ask = std::function<std::vector<double>(const std::vector<double>& coordinates,
                                                const std::vector<std::uint64_t>& seeds)>;

  ServerProbe(const Shape& shape, Ask ask, std::function<void()> restart)
      : shape_(shape), ask_(std::move(ask)), restart_(std::move(restart)) {}

  /// With `count` points, for which those of `coordinates` are repeated as often as it takes.
  void test_independence(const std::vector<double>& coordinates, std::size_t count,
                         ProbeReport& report);

  /// Evaluates `count` of these points, in turn from the `first`. Returns their values by index.
  MomentsByPlace measure(const std::vector<double>& coordinates, const std::vector<double>& weights,
                         std::uint64_t first, std::size_t count);

 private:
  struct Batch {
    std::vector<double> coordinates;
    std::vector<std::uint64_t> seeds;
  };

  /// Goes round the points from the `first`, and gives each a new seed.
  Batch batch_of(const std::vector<double>& coordinates, std::uint64_t first, std::size_t count);
  std::vector<double> ask(const Batch& batch) { return ask_(batch.coordinates, batch.seeds); }
  /// The values of a batch that is moved by one place, back in their first order.
  std::vector<double> ask_moved(const Batch& batch);
  SignTest test_starts(const std::vector<double>& coordinates, std::size_t count);

  Shape shape_;
  Ask ask_;
  std::function<void()> restart_;
  /// No probe counts in a result, so its seeds need not be the same twice.
  std::mt19937_64 random_{std::random_device()()};
  bool knows_generator_ = false;
};

}  // namespace dicemill
