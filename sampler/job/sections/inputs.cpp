#include "sampler/job/sections/inputs.hpp"

#include <cmath>
#include <set>

#include "common/base/limits.hpp"
#include "common/input/plain_text.hpp"
#include "kernels/inputs/input_map.hpp"
#include "kernels/inputs/paths.hpp"
#include "kernels/layout.hpp"
#include "sampler/job/keys.hpp"
#include "sampler/job/sections/distributions.hpp"

namespace dicemill {
namespace {

using Kind = Setting::Kind;

constexpr std::size_t most_correlations = 40'000;

Bounds read_truncation(const Setting& pair) {
  if (pair.kind != Kind::list || pair.items.size() != 2)
    pair.fail("must be a pair, not {}; write it like [0, inf]", pair.shown());
  const Bounds range{pair.items[0].number_or_infinity(), pair.items[1].number_or_infinity()};
  if (range.low < range.high) return range;
  pair.fail("must rise, but goes from {} to {}; write the lower end first", range.low, range.high);
}

double read_shift(const Setting& shift, Distribution distribution) {
  using enum Distribution;
  for (const Distribution movable : {lognormal, exponential, gamma, weibull, pareto}) {
    if (distribution == movable) return shift.number();
  }
  shift.fail(
      "is only for lognormal, exponential, gamma, weibull and pareto; move this distribution by "
      "its own keys");
}

Input read_input(const Setting& entry) {
  constexpr std::string_view example = "{ normal = { mean = 0, sd = 1 } }";
  entry.expect(Kind::table, example);
  std::vector<std::string> known;
  std::vector<const DistributionForm*> given;
  for (const DistributionForm& form : distribution_forms()) {
    if (entry.find(known.emplace_back(form.name)) != nullptr) given.push_back(&form);
  }
  known.insert(known.end(), {"shift", "truncate", "count"});
  check_keys(entry, known);
  if (given.size() != 1)
    entry.fail("needs one distribution, not {}; write it like {}", given.size(), example);

  const Setting& shape = entry.at(given.front()->name, "");
  for (const char* key : {"shift", "truncate", "count"}) {
    if (const Setting* inner = shape.find(key))
      inner->fail("belongs beside the distribution; write it like {{ {} = {{ ... }}, {} = ... }}",
                  shape.key, key);
  }
  Input input = given.front()->read(shape);
  if (!std::isfinite(input.first + input.second * 0 + input.third * 0))
    shape.fail("has numbers so large or small that they overflow; rescale the input");
  input.distribution = given.front()->distribution;
  input.name = c_name(entry.key, entry);
  if (const Setting* shift = entry.find("shift"))
    input.shift = read_shift(*shift, input.distribution);
  if (const Setting* range = entry.find("truncate")) {
    if (input.is_path())
      range->fail("cannot apply to a path, whose steps must be normal; limit them in the model");
    input.truncate = read_truncation(*range);
  }
  if (const Setting* count = entry.find("count")) {
    input.count = count->count();
    if (input.count == 0 || input.count > limits::axes)
      count->fail("must be from 1 to {}; leave it out for a single input", limits::axes);
  }
  return input;
}

/// Reads the pairs of both tables, and remembers where each was written.
class CorrelationReader {
 public:
  explicit CorrelationReader(Model& model) : model_(model), names_(axis_names(model)) {
    names_.erase(names_.begin(), names_.begin() + std::ssize(model.bounds));
  }

  void read(const Setting* table, bool is_of_ranks) {
    if (table == nullptr) return;
    for (const Setting& row : table->items) {
      row.expect(Kind::table, "strength.load = 0.3, with the names of both inputs");
      for (const Setting& entry : row.items) {
        const double value = entry.number();
        if (std::fabs(value) > 1)
          entry.fail("must be from -1 to 1, not {}; write 30% as 0.3", value);
        add_pairs(inputs_named(row), inputs_named(entry),
                  {.value = value, .is_of_ranks = is_of_ranks}, entry);
      }
    }
  }

  [[nodiscard]] const Setting& origin_of(std::size_t index) const { return *origins_.at(index); }

 private:
  [[nodiscard]] std::vector<std::string> inputs_named(const Setting& entry) const {
    const std::string name = entry.key.substr(0, entry.key.find('['));
    const auto input = std::ranges::find(model_.inputs, name, &Input::name);
    if (input != model_.inputs.end() && input->is_path()) {
      entry.fail(
          "names the path '{}', whose steps are independent; correlate two paths a and b in the "
          "model, as rho * a[i] + sqrt(1 - rho * rho) * b[i]",
          name);
    }
    std::vector<std::string> found = named_by(entry.key, names_);
    if (!found.empty()) return found;
    entry.fail("names {}, which is no input; {}", in_quotes(entry.key),
               names_.empty() ? "add it under [inputs]" : suggestion(entry.key, names_));
  }

  void add_pairs(const std::vector<std::string>& firsts, const std::vector<std::string>& seconds,
                 Correlation correlation, const Setting& entry) {
    const std::size_t before = origins_.size();
    for (std::size_t i = 0; i < firsts.size(); ++i) {
      // An array with itself stands for each pair of its elements.
      for (std::size_t j = firsts == seconds ? i + 1 : 0; j < seconds.size(); ++j) {
        if (firsts[i] == seconds[j]) continue;
        if (!pairs_.insert(std::minmax(firsts[i], seconds[j])).second)
          entry.fail("correlates '{}' and '{}' a second time; keep one", firsts[i], seconds[j]);
        correlated_.insert({correlation.first = firsts[i], correlation.second = seconds[j]});
        if (correlated_.size() > limits::correlated_inputs || pairs_.size() > most_correlations) {
          entry.fail("passes the limit of {} correlated inputs, in {} pairs; use fewer",
                     limits::correlated_inputs, most_correlations);
        }
        model_.correlations.push_back(correlation);
        origins_.push_back(&entry);
      }
    }
    if (origins_.size() == before) entry.fail("pairs an input with itself; leave that out");
  }

  Model& model_;
  std::vector<std::string> names_;
  std::set<std::pair<std::string, std::string>> pairs_;
  std::set<std::string> correlated_;
  std::vector<const Setting*> origins_;
};

}  // namespace

void read_inputs(Model& model, const Setting& job) {
  const std::vector<Setting>& entries = entries_of(job, "inputs", limits::axes);
  for (const Setting& entry : entries) {
    model.inputs.push_back(read_input(entry));
    const std::size_t steps = inputs::path_steps(model);
    if (steps > limits::path_steps) {
      entry.fail("takes all paths together past the limit of {} steps; use fewer steps or paths",
                 limits::path_steps);
    }
    if (model.axes() - steps > limits::axes) {
      entry.fail("takes dimensions plus inputs past the limit of {}; use fewer", limits::axes);
    }
  }
  CorrelationReader correlations(model);
  correlations.read(job.find("correlations"), false);
  correlations.read(job.find("rank_correlations"), true);
  try {
    const InputMap checked(model);
  } catch (const ImpossibleInput& error) {
    (error.is_correlation ? correlations.origin_of(error.index) : entries.at(error.index))
        .fail("{}", error.what());
  }
}

}  // namespace dicemill
