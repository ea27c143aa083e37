#include "kernels/sieve.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dicemill {
namespace {

/// A range is sifted in parts of this many values, which stay in the cache.
constexpr std::uint64_t values_at_once = 1 << 15;

double loss_of(double value, double twin) {
  // Near the least double, a ratio is mostly rounding.
  const double size = std::fabs(value);
  return size > 1e-300 && std::fabs(twin) < size ? (size - std::fabs(twin)) / size : 0;
}

class SiftingRunner final : public Runner {
 public:
  SiftingRunner(std::unique_ptr<Runner> inner, const Shape& shape)
      : inner_(std::move(inner)), shape_(shape) {}

  void set_batch(std::string_view payload) override {
    const Round round = decode_round(payload, shape_);
    sieve_ = round.sieve;
    items_ = round.samples();
    if (has_sieve(round)) return inner_->set_batch(encode(unsifted(round, shape_.axes)));
    inner_->set_batch(payload);
  }

  Outcome run(Range range) override {
    if (sieve_.thresholds.empty()) return inner_->run(range);
    const std::uint64_t step = std::max<std::uint64_t>(values_at_once / shape_.outputs, 64);
    Reply sifted;
    double loading_seconds = 0;
    for (std::uint64_t begin = range.begin; begin < range.end; begin += step) {
      const std::uint64_t end = std::min(begin + step, range.end);
      std::vector<double> values[2];
      for (std::uint64_t twin = 0; twin < (sieve_.twin_boxes.empty() ? 1 : 2); ++twin) {
        const Outcome outcome = inner_->run({begin + twin * items_, end + twin * items_});
        loading_seconds += outcome.loading_seconds;
        Reply reply = decode_reply(outcome.result);
        if (reply.fault) {
          reply.fault->item -= twin * items_;
          return {encode(reply), outcome.spoiled};
        }
        values[twin] = std::move(reply.values);
      }
      sift(sieve_, begin, values[0], values[1], sifted.kept, sifted.values);
    }
    return {.result = encode(sifted), .loading_seconds = loading_seconds};
  }

 private:
  std::unique_ptr<Runner> inner_;
  Shape shape_;
  Sieve sieve_;
  std::uint64_t items_ = 0;
};

}  // namespace

Round unsifted(Round round, std::size_t axes) {
  const Sieve sieve = std::exchange(round.sieve, {});
  if (sieve.twin_boxes.empty()) return round;
  for (Strand twin : std::vector(round.strands)) {
    twin.box += round.boxes.size() / box_size(round, axes);
    round.strands.push_back(twin);
  }
  round.boxes.insert(round.boxes.end(), sieve.twin_boxes.begin(), sieve.twin_boxes.end());
  return round;
}

void sift(const Sieve& sieve, std::uint64_t first, std::span<const double> values,
          std::span<const double> twins, std::vector<std::uint64_t>& kept,
          std::vector<double>& kept_values) {
  const std::size_t outputs = sieve.thresholds.size();
  const auto value_at = [&](std::size_t at) {
    return twins.empty() ? values[at] : loss_of(values[at], twins[at]);
  };
  for (std::size_t at = 0, item = first; at < values.size(); at += outputs, ++item) {
    const double lot = lot_of(item);
    bool is_kept = false;
    for (std::size_t i = 0; i < outputs; ++i)
      is_kept |= std::fabs(value_at(at + i)) > lot * sieve.thresholds[i];
    if (!is_kept) continue;
    kept.push_back(item);
    for (std::size_t i = 0; i < outputs; ++i) kept_values.push_back(value_at(at + i));
  }
}

std::unique_ptr<Runner> with_sieve(std::unique_ptr<Runner> inner, const Shape& shape) {
  return std::make_unique<SiftingRunner>(std::move(inner), shape);
}

}  // namespace dicemill
