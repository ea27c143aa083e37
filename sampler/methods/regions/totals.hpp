#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dicemill/sampler.hpp"
#include "sampler/methods/regions/visit.hpp"

namespace dicemill::regions {

/// The weighted mean of whole rounds, each a stratified estimate, with its errors.
class Totals {
 public:
  explicit Totals(const Shape& shape);

  /// The weight must not depend on any result.
  void begin_round(Quad weight);
  void add(const Visit& visit, std::span<const Reading> readings,
           std::span<const StrandResult> calls);
  /// Once every box has been added.
  Findings end_round();

 private:
  static constexpr std::size_t folds = 64;

  struct Output {
    Quad sum = 0;
    /// The replicates' weighted residuals, added up with random signs.
    std::array<Quad, folds> deviations{};
    /// Their second and fourth powers, which tell how many of them matter.
    Quad squares = 0;
    Quad fourths = 0;
    bool was_always_zero = true;
  };

  struct Moments {
    Quad sum = 0;
    Quad squares = 0;
  };

  /// Of whole rounds only, since findings may be asked for their bins at any time.
  struct Bins {
    std::vector<Moments> moments;
    Quad weight = 0;

    [[nodiscard]] std::vector<Estimate> estimates() const;
  };

  void add_bins(const Visit& visit, std::span<const StrandResult> calls);

  std::vector<Output> outputs_;
  std::shared_ptr<Bins> bins_;
  std::vector<Moments> round_bins_;
  /// All zero between visits.
  std::vector<Moments> visit_bins_;
  Quad round_weight_ = 0;
  std::uint64_t replicates_ = 0;
  std::uint64_t samples_ = 0;
};

}  // namespace dicemill::regions
