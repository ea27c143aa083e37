#pragma once

#include <cstdint>
#include <vector>

#include "dicemill/samples.hpp"

namespace dicemill {

/// Picks equally likely events from weighted samples, in proportion to weight × output.
///
/// This is rejection sampling with a ceiling that is chosen last: each sample gets a lot, and those
/// are kept whose lots are smallest beside their weights.
class EventPicker {
 public:
  /// `column` is the output's, which `is_log` if it holds a logarithm.
  EventPicker(std::uint64_t count, std::size_t column, bool is_log, std::uint64_t seed)
      : count_(count), column_(column), is_log_(is_log), seed_(seed) {}

  /// Throws an InputError if the output is negative.
  void add(const Samples& part);
  /// There are enough, and so little weight lies above the ceiling that chance hides it.
  [[nodiscard]] bool is_done() const;
  /// In random order, each with the weight 1.
  Samples take();

 private:
  /// In logarithms.
  struct Kept {
    double lot_over_weight = 0;
    double weight = 0;
    std::size_t row = 0;

    bool operator<(const Kept& other) const { return lot_over_weight < other.lot_over_weight; }
  };

  std::uint64_t count_;
  std::size_t column_;
  bool is_log_;
  std::uint64_t seed_;
  std::uint64_t seen_ = 0;
  /// A heap, whose top is the next to go.
  std::vector<Kept> kept_;
  Samples rows_;
};

}  // namespace dicemill
