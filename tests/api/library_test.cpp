#include <doctest/doctest.h>

#include <cmath>
#include <dicemill/dicemill.hpp>
#include <sstream>

#include "common/base/os/process.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

const std::string example_folder = DICEMILL_SOURCE_DIR "/examples/median";

/// Integrates over the whole half line, four times.
class Repeater final : public Sampler {
 public:
  void run(Session& session) override {
    for (int round = 0; round < 4; ++round) {
      session.report({.outputs = evaluate_boxes(session, {{{0}, {HUGE_VAL}, 1000}})[0],
                      .names = {"mass"},
                      .samples = 1000});
    }
  }
};

std::string output_of(const std::vector<std::string>& arguments) {
  const Finished finished = run_command({.arguments = arguments, .directory = example_folder});
  REQUIRE_MESSAGE(finished.exit.succeeded(), finished.out, finished.err);
  return finished.out;
}

}  // namespace

TEST_CASE("a sampler of one's own is resumed, on a farm, to the same bits") {
  const TemporaryDirectory folder;
  const fs::path job = example_folder + "/median.toml";
  const fs::path run_file = folder.path() / "cut.run";
  Repeater sampler;
  const Answer whole = run(job, sampler).answers().at(0);
  CHECK(whole.status == "completed");
  CHECK(whole.estimates.at("mass").mean == doctest::Approx(1).epsilon(0.1));
  CHECK(run(job, sampler, {.samples = 2500, .run_file = run_file}).answers().at(0).samples == 2000);

  const TestBroker broker;
  const TestWorker worker(broker, "ada");
  const Summary resumed =
      resume(run_file, sampler, {.samples = 10'000, .farm = broker.token("submit")});
  CHECK(resumed.answers().at(0).estimates.at("mass").mean == whole.estimates.at("mass").mean);
  std::ostringstream json;
  resumed.print_json(json);
  CHECK(json.str().find("ada") != std::string::npos);

  CHECK_THROWS_AS(run(job, sampler, {.rel_error = -1}), std::runtime_error);
}

TEST_CASE("the examples build against the installed package, and find a prime and a median") {
  const TemporaryDirectory folder;
  const std::string prefix = folder.path() / "prefix";
  const std::string build = folder.path() / "build";
  output_of({CMAKE_PROGRAM, "--install", BUILD_DIR, "--prefix", prefix});
  // One project for all, so that CMake looks at the compiler once.
  write_file(folder.path() / "CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.25)
    project(examples LANGUAGES CXX)
    add_subdirectory(${EXAMPLES}/fit fit)
    add_subdirectory(${EXAMPLES}/median median)
    add_subdirectory(${EXAMPLES}/primes primes)
  )");
  output_of({CMAKE_PROGRAM, "-G", "Ninja", "-S", folder.path(), "-B", build,
             "-DCMAKE_PREFIX_PATH=" + prefix, "-DEXAMPLES=" + example_folder + "/..",
             std::string("-DCMAKE_CXX_COMPILER=") + COMPILER,
             std::string("-DCMAKE_CXX_FLAGS=") + COMPILER_FLAGS});
  output_of({CMAKE_PROGRAM, "--build", build});

  CHECK(output_of({build + "/fit/fit"}) == "rate = 3.058\n");

  const std::uint64_t prime = std::stoull(output_of({build + "/primes/primes"}));
  CHECK(prime > 1'000'000'000'000);
  std::uint64_t divisor = 2;
  while (divisor <= 1'001'000 && prime % divisor != 0) ++divisor;
  CHECK(divisor > 1'001'000);

  const std::string table = output_of({build + "/median/median"});
  INFO(table);
  std::istringstream row(table.substr(table.find("median ")));
  std::string name;
  double median = 0;
  row >> name >> median;
  CHECK(std::fabs(median - 1.6783469900166608) < 4e-3);
}

}  // namespace dicemill
