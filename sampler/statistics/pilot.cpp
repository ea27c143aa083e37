#include "sampler/statistics/pilot.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/portable/columns.h"
#include "sampler/search/probes.hpp"

namespace dicemill {

void Pilot::add(Session& session, HostModel& host, Round round) {
  round.wants_values = round.wants_raw_values = true;
  round.constants.assign(host.shape().parameters - session.model().parameters.size(), 0);
  const std::vector<double> values = session.evaluate(round).values;
  values_.insert(values_.end(), values.begin(), values.end());
  const std::uint64_t count = round.samples();
  // Plain points need not be made again for their weights.
  if (round.map.bins == 0 && !has_links(round) && session.model().bounds.empty())
    return weights_.resize(weights_.size() + count, 1);
  host.set_round(std::move(round));
  const std::vector<double> weights = host.points_in({0, count}).weights;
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
  has_both_signs = least < 0 && most > 0;
  is_discrete = repeated >= 3;
}

double log_mean_exp(const std::vector<WeightedValue>& sorted) {
  std::vector<double> terms;
  terms.reserve(sorted.size());
  for (const WeightedValue& each : sorted) terms.push_back(each.value + dm_log(each.weight));
  return terms.empty() ? 0 : log_sum(terms);
}

}  // namespace dicemill
