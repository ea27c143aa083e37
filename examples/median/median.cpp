// A sampler that finds where an integral over one coordinate is cut in half.
#include <cmath>
#include <dicemill/dicemill.hpp>
#include <iostream>

class Median final : public dicemill::Sampler {
 public:
  void run(dicemill::Session& session) override {
    const auto [low, high] = session.model().bounds.at(0);
    double cut = low + 1;
    // Newton's method on the difference between the two sides, whose slope is twice the integrand.
    for (std::uint64_t samples = 1000; samples < 2'000'000; samples *= 4) {
      const auto sides =
          dicemill::evaluate_boxes(session, {{{low}, {cut}, samples}, {{cut}, {high}, samples}});
      const dicemill::Estimate left = sides[0][0];
      const dicemill::Estimate right = sides[1][0];
      const double slope = 2 * dicemill::evaluate_points(session, {{{cut}}})[0][0].mean;

      cut -= (left.mean - right.mean) / slope;
      const double error = std::hypot(left.error.value_or(0), right.error.value_or(0)) / slope;
      session.report(
          {.outputs = {{{cut, error}}}, .names = {"median"}, .samples = session.samples_spent()});
    }
  }
};

int main(int argc, char** argv) {
  try {
    Median median;
    const dicemill::Summary summary = dicemill::run(argc > 1 ? argv[1] : "median.toml", median);
    summary.print(std::cout);
    return summary.exit_status();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
