#include "sampler/store/old_mixture.hpp"

#include <cmath>

#include "common/base/error.hpp"
#include "sampler/search/space.hpp"

namespace dicemill {

Mixture in_current_layout(const Mixture& old, const Model& model) {
  constexpr std::size_t sizes = 4;
  const std::size_t axes = model.axes();
  if (old.numbers.size() !=
      1 + sizes + axes + old.components * (2 * sizes + axes * (1 + old.band))) {
    throw Error("a mixture has the wrong count of numbers");
  }
  const Space normal = Space::normal(model);
  const Space own = Space::own(model);
  auto next = old.numbers.begin() + 1 + sizes;
  std::vector<dm_link> links;
  for (std::size_t axis = 0; axis < axes; ++axis)
    links.push_back((*next++ == 0 ? normal : own).link(axis));
  const auto unit = [&](std::size_t axis) {
    return links[axis].type == DM_STRAIGHT_LINK ? links[axis].axis
                                                : dm_axis{.origin = 0, .scale = 1};
  };
  Mixture mixture{old.components, old.band, mixture_along(links).numbers};
  std::vector<double>& numbers = mixture.numbers;
  numbers.insert(numbers.end(), old.numbers.begin(), old.numbers.begin() + 1 + sizes);
  numbers.push_back(1);
  const auto length = static_cast<std::ptrdiff_t>(2 * sizes + axes * (1 + old.band));
  for (std::size_t component = 1; component <= old.components; ++component) {
    numbers.insert(numbers.end(), next, next + sizes);
    numbers.push_back(component < old.components ? next[length] : 1);
    numbers.insert(numbers.end(), next + sizes, next + 2 * sizes);
    numbers.push_back(-HUGE_VAL);
    next += 2 * sizes;
    for (std::size_t axis = 0; axis < axes; ++axis)
      numbers.push_back(unit(axis).origin + unit(axis).scale * *next++);
    for (std::size_t row = 0; row < axes; ++row) {
      for (std::size_t back = old.band; back-- > 0;)
        numbers.push_back(*next++ / (back <= row ? unit(row - back).scale : 1));
    }
  }
  return mixture;
}

}  // namespace dicemill
