#include "sampler/job/sweep.hpp"

#include <algorithm>

namespace dicemill {

std::size_t count_points(const std::vector<SweptParameter>& sweep) {
  std::size_t count = 1;
  for (const SweptParameter& swept : sweep) count *= swept.values.size();
  return count;
}

std::vector<Parameter> values_at(const std::vector<SweptParameter>& sweep, std::size_t point) {
  std::vector<Parameter> values(sweep.size());
  for (std::size_t i = sweep.size(); i-- > 0;) {
    values[i] = {sweep[i].name, sweep[i].values[point % sweep[i].values.size()]};
    point /= sweep[i].values.size();
  }
  return values;
}

void set_parameters(Model& model, const std::vector<Parameter>& values) {
  for (Parameter& parameter : model.parameters) {
    const auto given = std::find_if(values.begin(), values.end(), [&](const Parameter& each) {
      return each.name == parameter.name;
    });
    if (given != values.end()) parameter.value = given->value;
  }
}

}  // namespace dicemill
