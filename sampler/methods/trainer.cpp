#include "sampler/methods/trainer.hpp"

#include <algorithm>
#include <bit>

#include "kernels/points.hpp"
#include "sampler/methods/weights.hpp"

namespace dicemill {

Lesson take_lesson(Session& session, Round proposal, std::uint64_t samples) {
  const Shape& shape = session.shape();
  const std::uint64_t first = session.fresh_addresses(samples);
  proposal.strands = {{first, samples}};
  proposal.wants_values = true;
  Lesson lesson{.axes = shape.axes,
                .points = std::vector<double>(samples * shape.axes),
                .spacings = std::vector<double>(samples),
                .weights = importance_of(session.evaluate(proposal).values, shape.outputs)};
  for (std::uint64_t i = 0; i < samples; ++i) {
    lesson.spacings[i] =
        choose_point(proposal, first + i, {&lesson.points[i * shape.axes], shape.axes});
  }
  return lesson;
}

std::uint64_t largest_lesson(const Shape& shape) {
  constexpr std::uint64_t doubles = 1 << 20;
  return std::bit_floor(std::max<std::uint64_t>(doubles / (shape.axes + shape.outputs + 4), 256));
}

}  // namespace dicemill
