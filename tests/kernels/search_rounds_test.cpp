#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "kernels/layout.hpp"
#include "kernels/points.hpp"
#include "tests/kernels/test_model.hpp"

namespace dicemill {
namespace {

/// A round of standard normal links, whose one box is a Gaussian of this width on each axis.
Round probe_round(const Model& model, double width) {
  std::vector<dm_link> links;
  Round round{.seed = 3, .sequence = Sequence::sobol, .strands = {{0, 4096}}};
  for (const auto& [kind, at] : axes_of(model)) {
    links.push_back({DM_NORMAL_LINK, kind, -26, 26, 0.3, 0, at});
    round.boxes.insert(round.boxes.end(), {0, width});
  }
  round.mixture = {0, 1, mixture_along(links).numbers};
  return round;
}

std::size_t count_failures(const Reply& reply) {
  const auto is_nan = [](double value) { return std::isnan(value); };
  return static_cast<std::size_t>(std::count_if(reply.values.begin(), reply.values.end(), is_nan));
}

}  // namespace

TEST_CASE("a round that excuses failures leaves them out, with the same bits on every device") {
  const Model job{.inputs = {{"v", Distribution::normal, 0, 1}},
                  .tables = {{"gain", 1, {1, 2, 3, 4}}},
                  .histograms = {{"at", {{-4, 0, 4}}}}};
  TestModel model(R"(
    #include <math.h>
    void model(Sample *s) {
      tally(s, at, s->in.v, 1);
      tally(s, at, sqrt(3 + s->in.v), 1);
      s->out.value = s->in.v < 0 ? log(2 + s->in.v) : table(s, gain, (int)s->in.v, 0);
    })",
                  job);
  Round round = probe_round(job, 2);
  std::vector<std::string> replies;
  for (const Device& device : every_device()) {
    const auto runner = model.load(device);
    round.wants_values = round.excuses_failures = false;
    CHECK(run_round(*runner, round).fault);
    round.excuses_failures = true;
    const Reply sums = run_round(*runner, round);
    round.wants_values = true;
    const Reply values = run_round(*runner, round);
    REQUIRE_FALSE((sums.fault || values.fault));
    // Below -2 and above 4, of a width of 2.
    CHECK(count_failures(values) == doctest::Approx(4096 * (0.158655 + 0.022750)).epsilon(0.005));
    double total = 0;
    for (const double value : values.values) total += std::isnan(value) ? 0 : value;
    CHECK(static_cast<double>(sums.sums.front().sum.value()) == doctest::Approx(total));
    replies.push_back(encode(sums) + encode(values));
  }
  CHECK(std::count(replies.begin(), replies.end(), replies.front()) == replies.size());
}

TEST_CASE("a failed assert is excused too") {
  const Model job{.inputs = {{"v", Distribution::normal, 0, 1}}};
  TestModel model(
      "#include <assert.h>\nvoid model(Sample *s) { assert(s->in.v < 2); s->out.value = 1; }", job);
  Round round = probe_round(job, 2);
  round.wants_values = round.excuses_failures = true;
  const auto runner = model.load(find_cpu(), 2);
  runner->set_batch(encode(round));
  const Outcome outcome = runner->run({0, round.samples()});
  CHECK_FALSE(outcome.spoiled);
  CHECK(count_failures(decode_reply(outcome.result)) ==
        doctest::Approx(4096 * 0.158655).epsilon(0.005));
}

TEST_CASE("a sieve keeps large values, and others by their size, however a round is split") {
  TestModel model("void model(Sample *s) { s->out.value = s->x[0]; }", {.bounds = {{}}});
  const auto runner = model.load(find_cpu(), 2);
  Round round = values_round(100'000);
  const std::vector<double> all = run_round(*runner, round).values;
  round.sieve.thresholds = {0.5};
  const Reply sifted = run_round(*runner, round);
  CHECK(sifted.kept.size() == doctest::Approx(75'000).epsilon(0.01));
  std::size_t large = 0;
  for (std::size_t i = 0; i < sifted.kept.size(); ++i) {
    REQUIRE(sifted.values[i] == all[sifted.kept[i]]);
    large += sifted.values[i] > 0.5 ? 1 : 0;
  }
  CHECK(large == std::count_if(all.begin(), all.end(), [](double value) { return value > 0.5; }));
  std::vector<std::uint64_t> in_parts = decode_reply(runner->run({0, 33'333}).result).kept;
  for (const std::uint64_t item : decode_reply(runner->run({33'333, 100'000}).result).kept) {
    in_parts.push_back(item);
  }
  CHECK(in_parts == sifted.kept);

  // In a twin of three quarters the width, each value loses a quarter.
  round.boxes = {0, 1};
  round.sieve = {{0.25}, {0, 0.75}};
  const Reply losses = run_round(*runner, round);
  CHECK(losses.kept.size() > 99'990);
  CHECK(losses.values.back() == doctest::Approx(0.25));
}

}  // namespace dicemill
