#include "sampler/job/sections/derived.hpp"

#include <algorithm>

#include "common/base/limits.hpp"
#include "sampler/job/keys.hpp"
#include "sampler/statistics/names.hpp"

namespace dicemill {
namespace {

/// All that has an estimate.
std::vector<std::string> result_names(const Job& job) {
  std::vector<std::string> names = estimate_names(job.model);
  for (const Derived& derived : job.derived) names.push_back(derived.name);
  for (const Histogram& histogram : job.model.histograms) names.push_back(histogram.name);
  return names;
}

void read_derived(Job& job, const Setting& table) {
  if (table.items.size() > limits::derived) {
    table.fail("has {} entries, past the limit of {}; use fewer", table.items.size(),
               limits::derived);
  }
  std::vector<std::string> taken = result_names(job);
  for (const std::string& output : job.model.outputs)
    taken.push_back(output.substr(0, output.find('[')));
  for (const Parameter& parameter : job.model.parameters) taken.push_back(parameter.name);
  for (const Setting& entry : table.items) {
    if (std::find(taken.begin(), taken.end(), entry.key) != taken.end()) {
      entry.fail("has the name of an output, a parameter or a histogram; give it its own");
    }
    job.derived.push_back(
        {c_name(entry.key, entry), entry.string(), entry.place.empty() ? entry.name : entry.place});
  }
}

void read_targets(Job& job, const Setting& list) {
  const std::vector<std::string> known = result_names(job);
  const auto add = [&](const Setting& name) {
    // A user's sampler may report names of its own.
    const bool is_known =
        !job.command.empty() || !estimates_named_by(name.string(), job.model).empty();
    job.targets.push_back(is_known ? name.string() : name.one_of(known));
  };
  if (list.kind == Setting::Kind::string || list.kind == Setting::Kind::word) return add(list);
  list.expect(Setting::Kind::list, R"(["forward", "back"])");
  if (list.items.empty()) list.fail("is empty; name at least one result, or leave it out");
  for (const Setting& name : list.items) add(name);
}

}  // namespace

void read_derived_and_targets(Job& job, const Setting& settings) {
  if (const Setting* derived = settings.find("derived")) read_derived(job, *derived);
  const Setting* sampler = settings.find("sampler");
  if (const Setting* targets = sampler == nullptr ? nullptr : sampler->find("targets")) {
    read_targets(job, *targets);
  }
}

}  // namespace dicemill
