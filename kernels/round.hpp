#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/range.hpp"
#include "dicemill/round.hpp"
#include "kernels/binned_sum.hpp"
#include "kernels/portable/fault.h"

namespace dicemill {

// As a batch, a round's items are its strands' samples, in order.

/// The part of a range that lies in one strand.
struct StrandPiece {
  std::uint32_t strand = 0;
  std::uint64_t first_item = 0;
  std::uint64_t first_address = 0;
  std::uint64_t samples = 0;
  std::uint64_t box = 0;
};

/// Finds where items lie among a round's strands.
class StrandIndex {
 public:
  explicit StrandIndex(const std::vector<Strand>& strands = {});
  /// The piece that starts the range. Its addresses all have the same high half.
  [[nodiscard]] StrandPiece first_piece(Range range) const;

 private:
  std::vector<Strand> strands_;
  std::vector<std::uint64_t> ends_;
};

/// A slot is an output or, after those, a bin of a histogram.
struct SlotSum {
  std::uint32_t strand = 0;
  std::uint32_t slot = 0;
  BinnedSum sum;
};

/// Merges two lists that are in order of strand and slot, into `sums`.
void merge_sums(std::vector<SlotSum>& sums, std::span<const SlotSum> more);

struct Fault {
  std::uint64_t item = 0;
  dm_fault cause{};
};

/// What a device makes of a range: a fault, or else sums or values.
struct Reply {
  std::optional<Fault> fault;
  /// In order of strand and slot, without the empty ones.
  std::vector<SlotSum> sums;
  /// Sample after sample.
  std::vector<double> values;
  /// With a sieve: the items that the values belong to, in rising order.
  std::vector<std::uint64_t> kept = {};
};

inline bool has_sieve(const Round& round) { return !round.sieve.thresholds.empty(); }
inline bool has_links(const Round& round) { return !round.mixture.numbers.empty(); }
inline bool has_lattice(const Round& round) { return !round.lattice.generator.empty(); }
/// Whether its points are not uniform, and so go where uniform points seldom do.
inline bool is_weighted(const Round& round) {
  return round.map.bins > 0 || has_links(round) || has_lattice(round);
}

/// How many numbers each of its boxes has.
inline std::size_t box_size(const Round& round, std::size_t axes) {
  return axes * (has_links(round) ? 1 + round.mixture.band : 2);
}

/// On this many first axes, a round's points are the model's values, and not places in the unit
/// cube.
inline std::size_t placed_axes(const Round& round, std::size_t axes) {
  return has_links(round) ? axes : round.pinned_axes;
}

/// Throws an Error that names what does not fit.
void check_round(const Round& round, const Shape& shape);

std::string encode(const Round& round);
std::string encode(const Reply& reply);
std::string encode(const Shape& shape);

// These throw an Error if the bytes are malformed, or do not fit the shape.
Round decode_round(std::string_view bytes, const Shape& shape);
Reply decode_reply(std::string_view bytes);
Shape decode_shape(std::string_view bytes);

}  // namespace dicemill
