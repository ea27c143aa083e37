#include "dicemill/boxes.hpp"

#include <cmath>
#include <numbers>

#include "tests/sampler/in_process.hpp"

namespace dicemill {
namespace {

constexpr double inf = HUGE_VAL;

const char* const loaded_plane = R"([model]
source = "model.c"
bounds = [[1, 3], [0, inf]]
outputs = ["x", "load"]
[inputs]
load = { normal = { mean = 5, sd = 2 } }
)";
const char* const echo = "void model(Sample *s) { s->out.x = s->x[0]; s->out.load = s->in.load; }";

}  // namespace

TEST_CASE("a box gives the integral over it, on every kind of axis") {
  LoadedJob loaded(R"toml([model]
expression = "x[0] * exp(1 - x[1] + x[2] - x[3] * x[3]) * load"
bounds = [[1, 3], [1, inf], [-inf, 2], [-inf, inf]]
[inputs]
load = { uniform = { low = 1, high = 3 } }
)toml");
  const std::vector<Box> boxes = {{{1, 1, -inf, -inf}, {3, inf, 2, inf}, 40'000},
                                  {{1.5, 2, -1, -0.5}, {2, 3, 0, 1.5}, 4'001},
                                  {{1, 4, -inf, 1}, {2, inf, -3, inf}, 40'000}};
  const Result result = loaded.run([&](Session& session) {
    const std::vector<Outputs> found = evaluate_boxes(session, boxes);
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      const std::vector<double>& a = boxes[i].low;
      const std::vector<double>& b = boxes[i].high;
      const double exact = (b[0] * b[0] - a[0] * a[0]) * (std::exp(1 - a[1]) - std::exp(1 - b[1])) *
                           (std::exp(b[2]) - std::exp(a[2])) * (std::erf(b[3]) - std::erf(a[3])) *
                           std::sqrt(std::numbers::pi) / 2;
      CHECK(errors_off(found[i][0], exact) < 4);
      CHECK(found[i][0].error < exact / 20);
    }
  });
  CHECK(result.samples == 84'001);
}

TEST_CASE("a point is exact, and averages over the inputs unless it fixes them") {
  LoadedJob(loaded_plane, echo).run([](Session& session) {
    const auto averaged = evaluate_points(session, {{{1.1, 1e9}, 10'000}, {{3, 0}}});
    CHECK(averaged[0][0].mean == 1.1);
    CHECK(errors_off(averaged[0][1], 5) < 4);
    CHECK(averaged[1][0].mean == std::nextafter(3.0, 0.0));
    CHECK(!averaged[1][1].error);

    std::vector<Point> line(5000);
    for (std::size_t i = 0; i < line.size(); ++i) line[i] = {{2, 1}, 1, {static_cast<double>(i)}};
    const auto fixed = evaluate_points(session, line);
    REQUIRE(fixed.size() == line.size());
    CHECK(fixed[4321][1].mean == 4321);
    CHECK(!fixed[4321][1].error);
  });
}

TEST_CASE("a round that makes no sense is refused, and costs nothing") {
  const Result result = LoadedJob(loaded_plane, echo).run([](Session& session) {
    const auto box = [&](const Box& bad) { evaluate_boxes(session, {{{1, 0}, {2, 1}}, bad}); };
    CHECK_THROWS_WITH(box({{0, 0}, {2, 1}}), "box 1: low[0] is 0, but must lie from 1 to 3");
    CHECK_THROWS_WITH(box({{1, 0}, {2, NAN}}), "box 1: high[1] is nan, but must lie from 0 to inf");
    CHECK_THROWS_WITH(box({{2, 0}, {1, 1}}), "box 1: low[0] is 2, but must be below high[0], 1");
    CHECK_THROWS_WITH(box({{1}, {2, 1}}), "box 1: 'low' has length 1, but needs 2 numbers");
    CHECK_THROWS_WITH(box({{1, 0}, {2, 1}, 0}), "box 1: it needs at least one sample");
    CHECK_THROWS_AS(box({{1, 0}, {2, 1}, ~0UL}), BadRequest);
    CHECK_THROWS_AS(box({{1, 1e30}, {2, inf}}), BadRequest);
    CHECK_THROWS_AS(evaluate_boxes(session, {}), BadRequest);
    CHECK_THROWS_AS(evaluate_points(session, {{{2, inf}}}), BadRequest);
    CHECK_THROWS_AS(evaluate_points(session, {{{2, 1}}, {{2, 1}, 1, {5}}}), BadRequest);
    const std::vector<Point> crowd(most_per_round(session.shape()) + 1, Point{{2, 1}});
    CHECK_THROWS_AS(evaluate_points(session, crowd), BadRequest);
  });
  CHECK(result.samples == 0);
}

}  // namespace dicemill
