#include <doctest/doctest.h>

#include <array>

#include "kernels/portable/math.h"
#include "kernels/portable/philox.h"
#include "tests/kernels/test_model.hpp"

namespace dicemill {
namespace {

using Words = std::array<std::uint32_t, 4>;

Words philox(Words counter, std::array<std::uint32_t, 2> key) {
  const auto join = [](dm_u64 low, dm_u64 high) { return low | high << 32U; };
  const auto [low, high] =
      dm_philox(join(key[0], key[1]), join(counter[0], counter[1]), join(counter[2], counter[3]));
  return {dm_u32(low), dm_u32(low >> 32U), dm_u32(high), dm_u32(high >> 32U)};
}

TEST_CASE("Philox4x32-10 gives Random123's known answers") {
  CHECK(philox({0, 0, 0, 0}, {0, 0}) == Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(philox({~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}) ==
        Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  CHECK(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0}) ==
        Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

TEST_CASE("a uniform draw is never 0 or 1") {
  CHECK(dm_open_unit(0) == 0x1p-53);
  CHECK(dm_open_unit(~dm_u64{0}) == 1 - 0x1p-53);
}

TEST_CASE("draws come in order, whether or not the compiler can count them") {
  TestModel model(R"(
    static double minus(double left, double right) { return left - right; }
    void model(Sample *s) {
      s->out.counted = minus(uniform(s), uniform(s));
      s->out.counted += normal(s);
      for (int i = 0; i < s->param.draws; i++) s->out.looped += i % 3 ? uniform(s) : normal(s);
      s->out.last = minus(normal(s), uniform(s));
    })",
                  {.parameters = {{"draws"}}, .outputs = {"counted", "looped", "last"}});
  for (const Device& device : every_device()) {
    CAPTURE(device.tags.back());
    const auto runner = model.load(device);
    for (const int draws : {0, 13, 50}) {
      Round round = values_round(200, {static_cast<double>(draws)});
      round.seed = 0xfedcba9876543210;
      round.strands[0].first_address = (1ULL << 32U) - 100;
      std::vector<double> expected;
      for (std::uint64_t item = 0; item < round.samples(); ++item) {
        const auto draw = [&](int number) {
          return draw_at(round.seed, round.strands[0].first_address + item, number);
        };
        double looped = 0;
        for (int i = 0; i < draws; ++i)
          looped += i % 3 != 0 ? draw(3 + i) : dm_normal_quantile(draw(3 + i));
        expected.insert(expected.end(), {draw(0) - draw(1) + dm_normal_quantile(draw(2)), looped,
                                         dm_normal_quantile(draw(3 + draws)) - draw(4 + draws)});
      }
      CHECK(run_round(*runner, round).values == expected);
    }
  }
}

TEST_CASE("samples that stop after different numbers of draws each get their own") {
  TestModel model(R"(
    void model(Sample *s) {
      while (uniform(s) > 0.1) s->out.sum += uniform(s) < 0.5 ? normal(s) : 1;
    })",
                  {.outputs = {"sum"}});
  Round round = values_round(300);
  round.strands[0].first_address = 37;
  std::vector<double> expected;
  for (std::uint64_t address = 37; address < 337; ++address) {
    std::uint64_t drawn = 0;
    const auto draw = [&] { return draw_at(round.seed, address, drawn++); };
    double& sum = expected.emplace_back();
    while (draw() > 0.1) sum += draw() < 0.5 ? dm_normal_quantile(draw()) : 1;
  }
  for (const Device& device : every_device()) {
    CAPTURE(device.tags.back());
    const auto runner = model.load(device);
    // The first time, a CPU goes a sample at a time; then, by blocks.
    for (int time = 0; time < 2; ++time) CHECK(run_round(*runner, round).values == expected);
  }
}

TEST_CASE("a model's counted draws are made ahead if it is not vectorised, and only then") {
  const auto draws_ahead = [](const std::string& value) {
    TestModel model("void model(Sample *s) { s->out.y = " + value + "; }", {.outputs = {"y"}});
    const auto variant = model.compiled().build({"cpu", "x86-64-v3"});
    return contains(read_file(variant.files.at("code")), "dm_add_uniform_rows");
  };
  CHECK_FALSE(draws_ahead("uniform(s) * uniform(s)"));
  CHECK(draws_ahead("remainder(uniform(s), uniform(s))"));
}

}  // namespace
}  // namespace dicemill
