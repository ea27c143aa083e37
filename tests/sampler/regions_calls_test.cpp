#include <doctest/doctest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "sampler/methods/regions/regions.hpp"

namespace dicemill {
namespace {

/// A run of a program that averages exp(-100 r²) over a box of the unit cube.
class PeakProgram final : public Session {
 public:
  static constexpr std::uint64_t calls = 3000;
  static constexpr std::uint64_t points_per_call = 100;

  PeakProgram(double centre, std::uint64_t seed) : centre_(centre), random_(seed) {}

  [[nodiscard]] const Model& model() const override { return model_; }
  [[nodiscard]] const Shape& shape() const override { return shape_; }
  [[nodiscard]] SampleCost sample_cost() const override { return {}; }
  [[nodiscard]] bool underflows() const override { return false; }
  [[nodiscard]] std::uint64_t seed() const override { return 0; }
  [[nodiscard]] std::uint64_t samples_spent() const override { return spent_; }
  [[nodiscard]] std::uint64_t samples_left() const override { return calls - spent_; }
  std::uint64_t fresh_addresses(std::uint64_t /*count*/) override { return 0; }
  void report(Findings findings) override { found = findings.outputs.at(0); }
  void explain(const std::string& /*method*/, const std::string& /*reason*/) override {}
  void keep_alive() override {}

  RoundResult evaluate(Round& round) override {
    REQUIRE(round.samples() <= samples_left());
    spent_ += round.samples();
    RoundResult result;
    for (const Strand& strand : round.strands) {
      double sum = 0;
      for (std::uint64_t i = 0; i < strand.samples * points_per_call; ++i) {
        sum += value_in(&round.boxes[6 * strand.box]);
      }
      result.strands.push_back({{sum / points_per_call}, {0}});
    }
    return result;
  }

  Estimate found;

 private:
  double value_in(const double* box) {
    double squares = 0;
    for (int axis = 0; axis < 3; ++axis, box += 2) {
      const double x = box[0] + box[1] * static_cast<double>(random_() >> 11U) * 0x1p-53;
      squares += (x - centre_) * (x - centre_);
    }
    return std::exp(-100 * squares);
  }

  double centre_;
  std::mt19937_64 random_;
  Model model_{.bounds = {{}, {}, {}}, .samples_per_call = points_per_call};
  Shape shape_{.axes = 3, .outputs = 1, .slots = 1};
  std::uint64_t spent_ = 0;
};

TEST_CASE("in 3,000 calls of a program regions is five times better than plain, and covers") {
  constexpr int seeds = 100;
  // The centre of the cube is the worst place for a peak: it lies in a corner of eight boxes.
  for (const double centre : {0.5, 0.37}) {
    const auto integral = [centre](double steepness) {
      const double root = std::sqrt(steepness);
      const double tails = std::erf(root * centre) + std::erf(root * (1 - centre));
      return std::pow(std::sqrt(std::numbers::pi) / root * tails / 2, 3);
    };
    const double exact = integral(100);
    const double plain_error = std::sqrt((integral(200) - exact * exact) / PeakProgram::calls /
                                         PeakProgram::points_per_call);
    double true_squares = 0;
    double stated_squares = 0;
    int covered = 0;
    for (int seed = 1; seed <= seeds; ++seed) {
      PeakProgram program(centre, seed);
      Search search(program, {});
      sample_regions(program, search);
      const double miss = program.found.mean - exact;
      const double error = program.found.error.value_or(0);
      true_squares += miss * miss;
      stated_squares += error * error;
      covered += std::abs(miss) < 2 * error ? 1 : 0;
    }
    const double gain = plain_error / std::sqrt(true_squares / seeds);
    const double true_over_stated = std::sqrt(true_squares / stated_squares);
    MESSAGE("peak at ", centre, ": ", gain, " times better, ", covered, " of ", seeds,
            " covered, true over stated error ", true_over_stated);
    CHECK(gain > 5);
    CHECK(covered >= 88);
    CHECK(true_over_stated == doctest::Approx(1).epsilon(0.12));
  }
}

}  // namespace
}  // namespace dicemill
