#include "sampler/job/sections/sweep.hpp"

#include "common/base/limits.hpp"
#include "sampler/job/keys.hpp"
#include "sampler/job/sweep.hpp"

namespace dicemill {
namespace {

std::vector<double> read_values(const Setting& list) {
  if (list.kind == Setting::Kind::word) return {list.number()};
  list.expect(Setting::Kind::list, "[0.5, 0.9, 0.99]");
  if (list.items.empty()) list.fail("is empty; give it at least one value, or leave it out");
  std::vector<double> values;
  values.reserve(list.items.size());
  for (const Setting& item : list.items) values.push_back(item.number());
  return values;
}

void define_parameter(Model& model, const Setting& entry, double value) {
  if (entry.key == "seed" || entry.key == "samples") {
    entry.fail("cannot be swept, as only parameters can; if it is one, define it in [parameters]");
  }
  if (model.parameters.size() == limits::parameters) {
    entry.fail("takes the parameters past the limit of {}; use fewer", limits::parameters);
  }
  model.parameters.push_back({c_name(entry.key, entry), value});
}

}  // namespace

void read_sweep(Job& job, const Setting& settings) {
  const Setting* sweep = settings.find("sweep");
  if (sweep == nullptr) return;
  const Setting* parameters = settings.find("parameters");
  for (const Setting& entry : sweep->items) {
    std::vector<double> values = read_values(entry);
    const Setting* fixed = parameters == nullptr ? nullptr : parameters->find(entry.key);
    // The command line beats the file, which is how one row of a sweep is run alone.
    if (fixed != nullptr && fixed->place.empty() && !entry.place.empty()) continue;
    if (fixed == nullptr) define_parameter(job.model, entry, values.front());
    job.sweep.push_back({entry.key, std::move(values)});
    if (count_points(job.sweep) > limits::sweep_points) {
      entry.fail("takes the sweep past the limit of {} points; split it into several jobs",
                 limits::sweep_points);
    }
  }
}

}  // namespace dicemill
