#include "sampler/statistics/pilot.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/portable/columns.h"
#include "sampler/search/probes.hpp"
#include "sampler/statistics/surrogate_fit.hpp"

namespace dicemill {

void Pilot::add(Session& session, Round round) {
  round.wants_values = round.wants_raw_values = true;
  round.constants.assign(session.shape().parameters - session.model().parameters.size(), 0);
  const std::vector<double> values = session.evaluate(round).values;
  if (values_.empty()) first_round_ = round;
  values_.insert(values_.end(), values.begin(), values.end());
  const std::vector<double> weights = weights_of(session.model(), std::move(round));
  weights_.insert(weights_.end(), weights.begin(), weights.end());
}

std::vector<WeightedValue> Pilot::sorted(std::size_t output) const {
  std::vector<WeightedValue> all;
  for (std::size_t i = 0; i < size(); ++i) {
    const WeightedValue own{values_[i * (values_.size() / size()) + output],
                            weights_[i] / static_cast<double>(size()), i};
    if (own.value > DM_LOG_OF_ZERO && own.weight > 0 && std::isfinite(own.weight))
      all.push_back(own);
  }
  std::ranges::sort(all, [](const WeightedValue& left, const WeightedValue& right) {
    return std::pair(left.value, left.sample) < std::pair(right.value, right.sample);
  });
  return all;
}

Surrogate Pilot::surrogate(const Model& model, std::size_t output, double unit) const {
  const std::vector<Axis> axes = axes_of(model);
  const std::size_t most = std::min<std::size_t>(samples_for_a_surrogate(axes.size()), size());
  PlaceRows places(axes.size());
  for (Strand strand : first_round_.strands) {
    strand.samples = std::min<std::uint64_t>(strand.samples, most - places.front().size());
    add_places(places, first_round_, strand);
  }
  std::vector<double> values(places.front().size());
  // From the first value, so that a large mean costs no digits.
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = (values_[i * (values_.size() / size()) + output] - values_[output]) / unit;
  return fit_surrogate(axes, places, values);
}

Spread::Spread(const std::vector<WeightedValue>& sorted) {
  if (sorted.empty()) return;
  const double least = sorted.front().value, most = sorted.back().value;
  const double median = sorted[sorted.size() / 2].value;
  int repeated = 0;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    mean += (sorted[i].value - median) * sorted[i].weight;
    const bool is_last = i + 1 == sorted.size() || sorted[i + 1].value != sorted[i].value;
    if (is_last && i > 0 && sorted[i - 1].value == sorted[i].value) ++repeated;
  }
  mean += median;
  const std::size_t sixth = sorted.size() / 6;
  const double middle = sorted[sorted.size() - 1 - sixth].value / 2 - sorted[sixth].value / 2;
  for (const double choice : {std::fabs(mean), most / 2 - least / 2, middle}) {
    if (std::isnormal(choice)) width = choice;
  }
  const double lesser =
      std::min(sorted[sorted.size() - 1 - sixth].value - median, median - sorted[sixth].value);
  lesser_width = std::isnormal(lesser) ? lesser : width;
  has_both_signs = least < 0 && most > 0;
  is_discrete = repeated >= 3;
}

double log_mean_exp(const std::vector<WeightedValue>& sorted) {
  std::vector<double> terms;
  terms.reserve(sorted.size());
  for (const WeightedValue& each : sorted) {
    // Such a logarithm mostly stands for zero. If it is real, the shift falls to it later.
    if (each.value > -1e10) terms.push_back(each.value + dm_log(each.weight));
  }
  return terms.empty() ? 0 : log_sum(terms);
}

}  // namespace dicemill
