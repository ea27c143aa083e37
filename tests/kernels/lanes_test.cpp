#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>

#include "kernels/cpu/evaluator.hpp"
#include "tests/kernels/random_model.hpp"
#include "tests/kernels/test_model.hpp"

namespace dicemill {
namespace {

/// Runs a model at a chosen pace, where a runner would choose by the clock.
class PacedModel {
 public:
  PacedModel(TestModel& model, const std::string& level)
      : files_(model.compiled().build_for_this_cpu(level)),
        object_(files_.at("code")),
        shape_(decode_shape(read_file(files_.at("shape")))),
        data_(read_file(files_.at("data"))) {}

  [[nodiscard]] bool has_lanes() const { return object_.evaluate_span != nullptr; }

  [[nodiscard]] Reply run(const Round& round, Pace pace) const {
    Evaluator evaluator(object_, shape_, reinterpret_cast<const double*>(data_.data()));
    evaluator.set_round(round);
    const StrandPiece piece = StrandIndex(round.strands).first_piece({0, round.samples()});
    Reply reply{.values =
                    std::vector<double>(round.wants_values ? piece.samples * shape_.outputs : 0)};
    reply.fault =
        evaluator.run(Guard(5), piece, pace, round.wants_values ? reply.values.data() : nullptr);
    reply.sums = evaluator.take_sums();
    return reply;
  }

  /// For values and for sums, from the middle of a block to the middle of another.
  void check_lanes(std::vector<double> parameters, std::uint64_t samples = 700) const {
    Round round{.seed = 11, .parameters = std::move(parameters), .strands = {{37, samples}}};
    for (const bool wants_values : {true, false}) {
      round.wants_values = wants_values;
      const Reply alone = run(round, Pace::by_sample), together = run(round, Pace::across_lanes);
      REQUIRE_FALSE(alone.fault);
      REQUIRE_FALSE(together.fault);
      CHECK(bool(encode(together) == encode(alone)));
    }
  }

 private:
  VariantFiles files_;
  ModelObject object_;
  Shape shape_;
  std::string data_;
};

std::vector<std::string> cpu_levels() {
  std::vector<std::string> levels;
  for (const std::string& tag : find_cpu().tags) {
    if (tag != "cpu" && find_cpu(tag).tags.back() == tag) levels.push_back(tag);
  }
  return levels;
}

std::uint64_t number_in(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoull(text);
}

// DICEMILL_FIRST_MODEL and DICEMILL_RANDOM_MODELS choose a longer run.
TEST_CASE("random models give the same bits across lanes") {
  const std::uint64_t first = number_in("DICEMILL_FIRST_MODEL", 0);
  const std::uint64_t count = number_in("DICEMILL_RANDOM_MODELS", 24);
  const std::vector<std::string> levels = cpu_levels();
  std::uint64_t compared = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const RandomModel random = random_model(seed);
    // The two highest levels take turns, and the lowest has a tenth.
    const std::string& level =
        seed % 10 == 9 ? levels.front() : levels[(levels.size() - 1 - seed % 2) % levels.size()];
    INFO("seed ", seed, " on ", level, ":\n", random.source);
    TestModel model(random.source, random.job);
    const PacedModel paced(model, level);
    if (paced.has_lanes()) {
      paced.check_lanes(random.parameters);
      ++compared;
    } else if (count > 24) {
      const auto notes = model.compiled().explain(random.parameters, level).notes;
      fmt::print("seed {} has no lanes: {}\n", seed, notes.empty() ? "vectorised" : notes.front());
    }
  }
  MESSAGE(compared, " of ", count, " models ran across lanes");
  CHECK(compared >= count * 9 / 10);
}

}  // namespace
}  // namespace dicemill
