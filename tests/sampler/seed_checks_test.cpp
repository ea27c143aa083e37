#include "sampler/calls/seed_checks.hpp"

#include <doctest/doctest.h>

#include <array>

#include "common/base/error.hpp"
#include "kernels/portable/philox.h"
#include "programs/runners/call_runner.hpp"

namespace dicemill {
namespace {

/// A program, as the number that it seeds its generator with, and what it makes of a uniform draw.
struct SimulatedProgram {
  std::function<std::uint64_t(std::uint32_t seed, std::uint64_t second)> seeding;
  std::function<double(double)> output = [](double u) { return u; };
  std::uint64_t calls_per_second = 100;
};

/// The refusal, or nothing. The rounds double, and their calls take turns among the boxes.
std::string refusal_of(const SimulatedProgram& program, std::uint64_t calls,
                       std::uint64_t boxes = 1, std::uint64_t run_seed = 1) {
  const Model model{.programs = {{{"./sim"}}}, .samples_per_call = 100};
  SeedChecks checks(model);
  std::uint64_t ticks = 0;
  const auto call = [&](std::uint32_t seed, std::uint64_t box) {
    const std::uint64_t state = program.seeding(seed, ticks++ / program.calls_per_second);
    const double u = static_cast<double>(dm_philox(run_seed, state, 9).low >> 11U) * 0x1p-53;
    return SeededCall{0, box, seed, fingerprint_of(std::array{program.output(u)})};
  };
  const auto probe = [&](const std::vector<std::uint32_t>& seeds) {
    std::vector<std::optional<SeededCall>> made(seeds.size());
    for (std::size_t i = 0; i < seeds.size(); ++i) made[i] = call(seeds[i], boxes);
    return made;
  };
  try {
    for (std::uint64_t done = 0, end = 32; end <= calls; end *= 2) {
      for (; done < end; ++done) checks.add(call(seed_of_call(run_seed, done), done % boxes));
      checks.probe_if_due({probe, [&] { ticks += program.calls_per_second; }});
    }
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

const auto by_seed = [](std::uint32_t seed, std::uint64_t) { return seed; };
const auto by_clock = [](std::uint32_t, std::uint64_t second) { return second; };
const auto as_count = [](double u) { return std::floor(100 * u); };

}  // namespace

TEST_CASE("seeds: an honest program is not refused, however often its results repeat") {
  const std::vector<std::function<double(double)>> outputs = {
      as_count,
      [](double) { return 1; },
      [](double u) { return u < 0.5 ? 0.3 : 0.7; },
      [](double u) { return u < 0.02 ? 50 : 0; },
      [](double u) { return u < 0.002 ? 500 : 1; },
      [](double u) { return u < 0.5 ? 1 : u; }};
  for (std::uint64_t run_seed = 0; run_seed < 30; ++run_seed) {
    for (const auto& output : outputs) {
      CHECK(refusal_of({by_seed, output}, 2048, run_seed % 2 == 0 ? 1 : 100, run_seed) == "");
    }
  }
}

TEST_CASE("seeds: the clock is found after the first round, in whatever boxes the calls were") {
  for (const std::uint64_t calls_per_second : {2, 8, 1000}) {
    SimulatedProgram program{.seeding = by_clock, .calls_per_second = calls_per_second};
    CHECK(refusal_of(program, 32, 32).find("from the clock") != std::string::npos);
  }
  // The probe may see only zeros of a rare event, but the run's own calls come in streaks.
  const SimulatedProgram rare{by_clock, [](double u) { return u < 0.05 ? 1 : 0; }, 20};
  CHECK(refusal_of(rare, 8192).find("from the clock") != std::string::npos);
}

TEST_CASE("seeds: a part of a seed is refused once it is too small for the run") {
  const auto is_refused = [](std::uint32_t modulus, std::uint64_t calls, bool counts = false) {
    SimulatedProgram program{[=](std::uint32_t seed, std::uint64_t) { return seed % modulus; }};
    if (counts) program.output = as_count;
    return refusal_of(program, calls).find("only a part of its seed") != std::string::npos;
  };
  CHECK(is_refused(256, 32));
  CHECK(is_refused(1000, 32, true));
  CHECK(is_refused(251, 256));
  CHECK_FALSE(is_refused(65'536, 2048));
  CHECK(is_refused(65'536, 16'384));
}

}  // namespace dicemill
