#include "sampler/estimates/control_variates.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "sampler/estimates/deviations.hpp"

namespace dicemill {
namespace {

// Each output takes some hundredths of a second.
constexpr std::size_t most_controlled_outputs = 16, most_controlled_axes = 32;
constexpr std::size_t folds = 4;
constexpr std::size_t enough_to_learn_from = 512;

}  // namespace

bool ControlVariates::suit(const Shape& shape) {
  return shape.outputs <= most_controlled_outputs && shape.axes <= most_controlled_axes;
}

ControlVariates::ControlVariates(const Model& model, std::size_t outputs, Round proposal,
                                 std::vector<std::uint64_t> first_addresses)
    : axes_(axes_of(model)),
      proposal_(std::move(proposal)),
      first_addresses_(std::move(first_addresses)),
      spreads_(outputs),
      fits_(folds, std::vector<std::optional<KernelFit>>(outputs)) {}

std::size_t ControlVariates::samples_wanted() const {
  return enough_to_learn_from - learnt_.size();
}

void ControlVariates::learn(std::optional<std::size_t> replicate, std::uint64_t address,
                            const StrandResult& result) {
  if (samples_wanted() == 0) return;
  learnt_.push_back({replicate, address, {result.sums.begin(), result.sums.end()}});
}

std::vector<double> ControlVariates::standardised(std::size_t output) {
  std::vector<double> own;
  own.reserve(learnt_.size());
  for (const Learnt& each : learnt_)
    own.push_back(each.outputs[output] - learnt_.front().outputs[output]);
  const auto count = static_cast<double>(own.size());
  const double mean = std::accumulate(own.begin(), own.end(), 0.0) / count;
  for (double& value : own) value -= mean;
  spreads_[output] = length_of(own) / std::sqrt(count);
  for (double& value : own) value /= spreads_[output];
  return own;
}

void ControlVariates::fit(double growth) {
  const bool has_grown = static_cast<double>(learnt_.size()) >=
                         growth * std::max(static_cast<double>(fitted_samples_), 1.0);
  if (learnt_.size() == fitted_samples_ || (samples_wanted() > 0 && !has_grown)) return;
  fitted_samples_ = learnt_.size();
  values_.assign(first_addresses_.size(), std::vector<std::vector<double>>(spreads_.size()));
  PlaceRows all_places(axes_.size());
  for (const Learnt& each : learnt_) add_places(all_places, proposal_, {each.address, 1});
  std::vector<std::vector<double>> all_values(spreads_.size());
  for (std::size_t output = 0; output < spreads_.size(); ++output)
    all_values[output] = standardised(output);
  for (std::size_t fold = 0; fold < folds; ++fold) {
    const auto without_fold = [&](const std::vector<double>& all) {
      std::vector<double> kept;
      for (std::size_t i = 0; i < all.size(); ++i) {
        const std::optional<std::size_t> replicate = learnt_[i].replicate;
        if (!replicate || *replicate % folds != fold) kept.push_back(all[i]);
      }
      return kept;
    };
    PlaceRows places;
    for (const std::vector<double>& row : all_places) places.push_back(without_fold(row));
    if (places.front().empty()) continue;
    const PolynomialRows rows(axes_, places);
    for (std::size_t output = 0; output < spreads_.size(); ++output) {
      const std::vector<double> values = without_fold(all_values[output]);
      fits_[fold][output] =
          std::isnormal(spreads_[output]) ? KernelFit::of(rows, values) : std::nullopt;
    }
  }
}

void ControlVariates::extend_values(std::size_t replicate, std::uint64_t length) {
  const std::uint64_t done = values_[replicate].front().size();
  if (done == length) return;
  PlaceRows places(axes_.size());
  add_places(places, proposal_, {first_addresses_[replicate] + done, length - done});
  const PolynomialRows rows(axes_, places);
  for (std::size_t output = 0; output < spreads_.size(); ++output) {
    std::vector<double>& own = values_[replicate][output];
    if (const auto& fit = fits_[replicate % folds][output]) {
      for (const double value : fit->values_at(rows)) own.push_back(value * spreads_[output]);
    }
    own.resize(length);
  }
}

// However well the polynomials have followed the samples, the next may meet a kink near a corner,
// or a singular end. The fewer samples there are, the more of everyday models they miss.
double ControlVariates::surprise(std::size_t output) const {
  std::vector<double> left;
  for (const auto& [replicate, address, outputs] : learnt_) {
    if (replicate)
      left.push_back(outputs[output] -
                     values_[*replicate][output][address - first_addresses_[*replicate]]);
  }
  const auto [least, most] = std::ranges::minmax(left);
  return std::max(3 * (most - least),
                  std::clamp(64 / static_cast<double>(left.size()), 0.25, 1.0) * spreads_[output]);
}

std::vector<double> ControlVariates::controls(const Replicates& replicates) {
  const bool has_any = std::ranges::any_of(fits_, [](const auto& fold) {
    return std::ranges::any_of(fold, [](const auto& fit) { return fit.has_value(); });
  });
  std::vector<double> means;
  for (std::size_t replicate = 0; replicate < replicates.count() && has_any; ++replicate) {
    extend_values(replicate, replicates.length(replicate));
    const std::size_t each = replicates.length(replicate) / replicates.parts();
    for (std::size_t part = 0; part < replicates.parts(); ++part) {
      for (const std::vector<double>& all : values_[replicate]) {
        const auto own = std::span(all).subspan(part * each, each);
        means.push_back(std::accumulate(own.begin(), own.end(), 0.0) /
                        std::max(static_cast<double>(each), 1.0));
      }
    }
  }
  return means;
}

}  // namespace dicemill
