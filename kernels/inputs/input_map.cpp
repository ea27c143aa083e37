#include "kernels/inputs/input_map.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "kernels/inputs/copula.hpp"
#include "kernels/inputs/curve_fit.hpp"
#include "kernels/inputs/paths.hpp"
#include "kernels/inputs/quantile_table.hpp"
#include "kernels/layout.hpp"
#include "kernels/wide.hpp"

namespace dicemill {
namespace {

/// The quantile tables of a model's mapped inputs.
struct QuantileTables {
  explicit QuantileTables(const Model& model) {
    const std::vector<bool> are_mapped = mapped_inputs(model);
    std::size_t axis = model.bounds.size();
    for (std::size_t i = 0; i < model.inputs.size(); axis += model.inputs[i++].axes()) {
      if (!are_mapped[i] || model.inputs[i].is_path()) continue;
      for (std::size_t element = 0; element < model.inputs[i].axes(); ++element)
        start_of_axis[axis + element] = numbers.size();
      try {
        std::ranges::copy(inputs::quantile_table(model.inputs[i], model.tables),
                          std::back_inserter(numbers));
      } catch (const InputError& error) {
        throw ImpossibleInput(false, i, error.what());
      }
    }
  }

  std::vector<double> numbers;
  std::map<std::size_t, std::size_t> start_of_axis;
};

/// Works out how to mix independent scores, so that the inputs have their stated correlations.
class Mixer {
 public:
  Mixer(const Model& model, const QuantileTables& tables)
      : correlations_(model.correlations), tables_(tables), names_(axis_names(model)) {
    for (std::size_t axis = model.bounds.size(); axis < names_.size(); ++axis)
      axis_of_[names_[axis]] = axis;
    for (const Correlation& each : correlations_)
      axes_.insert(axes_.end(), {axis_of_.at(each.first), axis_of_.at(each.second)});
    std::ranges::sort(axes_);
    axes_.erase(std::unique(axes_.begin(), axes_.end()), axes_.end());
  }

  /// Adds the mixings to a plan. The last axis comes first, so that each can be mixed in place.
  void add_to(std::vector<double>& plan) {
    const inputs::Triangle factor = factor_of_scores();
    for (std::size_t row = factor.size(); row-- > 0; ++plan[DM_MIXINGS]) {
      plan.insert(plan.end(), {static_cast<double>(axes_[row]), 0});
      const std::size_t count = plan.size() - 1;
      for (std::size_t column = 0; column <= row; ++column) {
        if (factor[row][column] == 0) continue;
        plan.insert(plan.end(), {static_cast<double>(axes_[column]), factor[row][column]});
        ++plan[count];
      }
    }
  }

 private:
  /// The row and the column of a correlation.
  [[nodiscard]] std::pair<std::size_t, std::size_t> place_of(const Correlation& each) const {
    const auto [column, row] = std::minmax(axis_of_.at(each.first), axis_of_.at(each.second));
    return {std::ranges::lower_bound(axes_, row) - axes_.begin(),
            std::ranges::lower_bound(axes_, column) - axes_.begin()};
  }

  const inputs::Expansion& expansion_of(const std::string& name, std::size_t index) {
    const std::pair key(tables_.start_of_axis.at(axis_of_.at(name)),
                        correlations_[index].is_of_ranks);
    if (const auto known = expansions_.find(key); known != expansions_.end()) return known->second;
    auto expansion = inputs::expansion_of(&tables_.numbers[key.first], key.second);
    if (expansion) return expansions_[key] = std::move(*expansion);
    throw ImpossibleInput(
        true, index,
        fmt::format("is not defined, since '{}' is constant or has no finite variance; for a heavy "
                    "tail, use [rank_correlations]",
                    name));
  }

  double correlation_of_scores(std::size_t index) {
    const Correlation& stated = correlations_[index];
    const inputs::Expansion& first = expansion_of(stated.first, index);
    const inputs::Expansion& second = expansion_of(stated.second, index);
    // Near a limit this is slow, and an array has many equal pairs.
    const auto [known, is_new] = solved_.try_emplace({&first, &second, stated.value});
    if (is_new) known->second = inputs::correlation_of_scores(first, second, stated.value);
    if (const std::optional<double> found = known->second) return *found;
    const auto [low, high] = inputs::attainable_correlations(first, second);
    throw ImpossibleInput(
        true, index,
        fmt::format("is {}, but these two distributions allow only {:.4f} to {:.4f}; choose from "
                    "that range{}",
                    stated.value, low, high,
                    stated.is_of_ranks ? "" : ", or use [rank_correlations]"));
  }

  inputs::Triangle factor_of_scores() {
    inputs::Triangle scores(axes_.size());
    for (std::size_t row = 0; row < scores.size(); ++row) {
      scores[row].resize(row);
      scores[row].push_back(1);
    }
    inputs::Triangle stated = scores;
    for (std::size_t i = 0; i < correlations_.size(); ++i) {
      const auto [row, column] = place_of(correlations_[i]);
      stated[row][column] = correlations_[i].value;
      scores[row][column] = correlation_of_scores(i);
    }
    const auto failed = inputs::factorise(scores);
    if (!failed) return scores;
    const auto blamed = std::ranges::find_if(
        correlations_, [&](const Correlation& each) { return place_of(each).first == *failed; });
    throw ImpossibleInput(
        true, static_cast<std::size_t>(blamed - correlations_.begin()),
        fmt::format("and the other correlations of '{}' {}; weaken some, or add those that follow "
                    "from them, since a pair that is not listed has the correlation 0",
                    names_[axes_[*failed]],
                    inputs::factorise(stated)
                        ? "contradict each other (their matrix is not positive semidefinite)"
                        : "are too strong for these distributions under a Gaussian copula"));
  }

  const std::vector<Correlation>& correlations_;
  const QuantileTables& tables_;
  std::vector<std::string> names_;
  std::map<std::string, std::size_t> axis_of_;
  /// Those with a correlation, rising.
  std::vector<std::size_t> axes_;
  /// By the table's start, and whether it is of ranks.
  std::map<std::pair<std::size_t, bool>, inputs::Expansion> expansions_;
  std::map<std::tuple<const inputs::Expansion*, const inputs::Expansion*, double>,
           std::optional<double>>
      solved_;
};

std::size_t index_in(double number) { return static_cast<std::size_t>(number); }

/// The middle of the scores that give this value, or else the score at which the table passes it.
double score_in(const double* table, double value) {
  double first = 0, last = 0;
  for (int halvings = 0; halvings < 90; ++halvings) {
    const double step = std::ldexp(20, -halvings);
    first += inputs::value_in(table, first) < value ? step : -step;
    last += inputs::value_in(table, last) <= value ? step : -step;
  }
  return (first + last) / 2;
}

}  // namespace

std::vector<bool> mapped_inputs(const Model& model) {
  std::set<std::string> correlated;
  for (const Correlation& each : model.correlations) {
    for (const std::string& name : {each.first, each.second})
      correlated.insert(name.substr(0, name.find('[')));
  }
  std::vector<bool> are_mapped;
  are_mapped.reserve(model.inputs.size());
  for (const Input& input : model.inputs) {
    are_mapped.push_back(input.distribution > Distribution::exponential ||
                         input.truncate != Input().truncate || input.shift != 0 ||
                         correlated.contains(input.name));
  }
  return are_mapped;
}

AxisLabel label_of_axis(const Model& model, std::size_t axis) {
  const std::size_t place = inputs::places_of_axes(model)[axis];
  std::string name = axis_names(model)[place];
  if (place < model.bounds.size()) return {name};
  std::size_t input = 0, element = place - model.bounds.size();
  for (; element >= model.inputs[input].axes(); ++input) element -= model.inputs[input].axes();
  if (model.inputs[input].is_path()) {
    name = fmt::format("component {} of {}", element % model.inputs[input].steps() + 1,
                       name.substr(0, name.rfind('[')));
  }
  return {name, mapped_inputs(model)[input]};
}

InputMap::InputMap(const Model& model) {
  const QuantileTables tables(model);
  const std::vector<double> paths = inputs::path_plan(model);
  if (tables.numbers.empty() && paths.empty()) return;
  plan_ = {0, static_cast<double>(tables.start_of_axis.size()), 0};
  if (!model.correlations.empty()) Mixer(model, tables).add_to(plan_);
  const std::size_t first_table = plan_.size() + 2 * tables.start_of_axis.size();
  for (const auto& [axis, start] : tables.start_of_axis)
    plan_.insert(plan_.end(),
                 {static_cast<double>(axis), static_cast<double>(first_table + start)});
  plan_.insert(plan_.end(), tables.numbers.begin(), tables.numbers.end());
  if (!paths.empty()) plan_[DM_PATHS] = static_cast<double>(plan_.size());
  plan_.insert(plan_.end(), paths.begin(), paths.end());
}

void InputMap::apply(std::span<double> point) const {
  if (plan_.empty()) return;
  std::vector<double> spare(point.size());
  dm_set_inputs(plan_.data(), point.data(), spare.data(), 1);
}

void InputMap::apply_to_block(double* points) const {
  if (plan_.empty()) return;
  const std::size_t paths = index_in(plan_[DM_PATHS]);
  double* spare = paths == 0
                      ? nullptr
                      : points + DM_LINKED_ROW(index_in(plan_[paths + DM_ALL_AXES])) * DM_LANES;
  run_wide([&] { dm_set_inputs(plan_.data(), points, spare, DM_LANES); });
}

// The last entry is where the look-ups start.
std::vector<const double*> InputMap::mixings() const {
  std::vector<const double*> all = {plan_.data() + DM_PLAN_HEAD};
  while (all.size() <= index_in(plan_[DM_MIXINGS]))
    all.push_back(all.back() + 2 + 2 * index_in(all.back()[1]));
  return all;
}

const double* InputMap::table_of(std::size_t axis) const {
  if (plan_.empty()) return nullptr;
  const double* look_ups = mixings().back();
  for (std::size_t i = 0; i < index_in(plan_[DM_LOOK_UPS]); ++i) {
    if (index_in(look_ups[2 * i]) == axis) return &plan_[index_in(look_ups[2 * i + 1])];
  }
  return nullptr;
}

std::optional<Bounds> InputMap::range_of(std::size_t axis) const {
  const double* table = table_of(axis);
  if (table == nullptr) return std::nullopt;
  return Bounds{table[DM_LEAST], table[DM_MOST]};
}

void InputMap::undo(std::span<double> point) const {
  if (plan_.empty()) return;
  const std::vector<const double*> all = mixings();
  for (const double* at = all.back(); at < all.back() + 2 * index_in(plan_[DM_LOOK_UPS]); at += 2)
    point[index_in(at[0])] = score_in(&plan_[index_in(at[1])], point[index_in(at[0])]);
  for (std::size_t i = all.size() - 1; i-- > 0;) {
    const std::size_t axis = index_in(all[i][0]);
    double own_factor = 0;
    for (const double* term = all[i] + 2; term < all[i + 1]; term += 2) {
      if (index_in(term[0]) == axis) {
        own_factor = term[1];
      } else {
        point[axis] -= term[1] * point[index_in(term[0])];
      }
    }
    point[axis] = own_factor == 0 ? 0 : point[axis] / own_factor;
  }
  if (plan_[DM_PATHS] != 0) inputs::undo_paths(&plan_[index_in(plan_[DM_PATHS])], point);
}

}  // namespace dicemill
