#include "sampler/replicates.hpp"

#include <algorithm>

#include "sampler/quad.hpp"

namespace dicemill {

Replicates::Replicates(const Shape& shape, std::size_t count)
    : shape_(shape),
      replicates_(count, {.sums = std::vector<Quad>(shape.outputs),
                          .largest = std::vector<double>(shape.outputs)}) {}

void Replicates::add(std::size_t replicate, std::uint64_t samples, const StrandResult& result) {
  Replicate& own = replicates_[replicate];
  own.samples += samples;
  samples_ += samples;
  for (std::size_t output = 0; output < shape_.outputs; ++output) {
    own.sums[output] += result.sums[output];
    own.largest[output] = std::max(own.largest[output], result.largest[output]);
  }
  const double share = static_cast<double>(samples) / static_cast<double>(own.samples);
  own.bin_means.resize(shape_.slots - shape_.outputs);
  auto tallied = result.bins.begin();
  for (std::size_t bin = 0; bin < own.bin_means.size(); ++bin) {
    const bool is_tallied = tallied != result.bins.end() && tallied->bin == bin;
    own.bin_means[bin] += ((is_tallied ? tallied++->mean : 0) - own.bin_means[bin]) * share;
  }
}

Estimate Replicates::pool(const std::vector<Quad>& sums) const {
  Quad total = 0;
  for (const Quad sum : sums) total += sum;
  const Quad all = samples_;
  const Quad mean = total / all;

  // A replicate's distance from the mean is smaller for its own share in that mean.
  Quad squares = 0;
  double used = 0;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const std::uint64_t own = replicates_[i].samples;
    if (own == 0 || own == samples_) continue;
    const Quad distance = sums[i] - mean * own;
    squares += distance * distance / (samples_ - own);
    ++used;
  }
  const bool all_zero = total == 0 && squares == 0;
  if (used < 2 || all_zero) return {static_cast<double>(mean), std::nullopt};
  // The spread is itself estimated, which widens the truth's distribution as Student's t does.
  const double widening = used > 3 ? (used - 1) / (used - 3) : 4;
  return {static_cast<double>(mean), root_of(squares / all * widening)};
}

bool Replicates::is_carried_by_few(std::size_t output, double error) const {
  std::vector<double> largest;
  for (const Replicate& replicate : replicates_) {
    if (replicate.samples > 0) largest.push_back(replicate.largest[output]);
  }
  std::sort(largest.begin(), largest.end());
  const double excess = largest.back() - 4 * largest[largest.size() / 2];
  return excess / static_cast<double>(samples_) > error / 4;
}

std::vector<OutputEstimate> Replicates::outputs() const {
  std::vector<OutputEstimate> estimates(shape_.outputs);
  std::vector<Quad> sums(count());
  for (std::size_t output = 0; output < shape_.outputs; ++output) {
    double largest = 0;
    for (std::size_t i = 0; i < count(); ++i) {
      sums[i] = replicates_[i].sums[output];
      largest = std::max(largest, replicates_[i].largest[output]);
    }
    const Estimate pooled = pool(sums);
    estimates[output] = {pooled, largest == 0,
                         pooled.error && is_carried_by_few(output, *pooled.error)};
  }
  return estimates;
}

std::vector<Estimate> Replicates::bins() const {
  std::vector<Estimate> estimates(shape_.slots - shape_.outputs);
  std::vector<Quad> sums(count());
  for (std::size_t bin = 0; bin < estimates.size(); ++bin) {
    for (std::size_t i = 0; i < count(); ++i) {
      const Replicate& own = replicates_[i];
      sums[i] = own.samples == 0 ? 0 : Quad(own.bin_means[bin]) * own.samples;
    }
    estimates[bin] = pool(sums);
  }
  return estimates;
}

}  // namespace dicemill
