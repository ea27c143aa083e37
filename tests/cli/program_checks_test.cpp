#include <fmt/format.h>

#include "tests/cli/workspace.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

/// A job over x from 0 to 2, whose integral is twice its program's scale.
class NoisyJob : public Workspace {
 public:
  explicit NoisyJob(bool serves) : serves_(serves) {
    fs::copy_file(NOISY_PROGRAM, path() / "noisy");
  }

  /// Each variant is the program's first three arguments. The second needs the tag `other`.
  void use(const std::vector<Words>& variants) const {
    std::string text = "[model]\nbounds = [[0, 2]]\n";
    if (!serves_) text += "samples_per_call = 100\n";
    for (std::size_t i = 0; i < variants.size(); ++i) {
      const Words command =
          Words{"./noisy"} + variants[i] + (serves_ ? Words{} : Words{"{seed}", "{lo}", "{hi}"});
      text += fmt::format("[[model.program]]\ncommand = {}\nfiles = ['noisy']\nserve = {}\n{}\n",
                          Json(command).dump(), serves_, i > 0 ? "needs = ['other']" : "");
    }
    write("job.toml", text);
  }

 private:
  bool serves_;
};

const Words noisy_run = {"run", "job.toml", "--threads", "2"};
const Words other_worker = {"--device", "cpu", "--threads", "1", "--tag", "other"};

void check_disagrees(const Json& result) {
  CHECK(result["status"] == "inconclusive");
  CHECK_MESSAGE(contains(result["warnings"].dump(), "gives a lower 'value' than program 2"),
                result);
}

}  // namespace

TEST_CASE("checks: a serving program whose points share their random numbers is refused") {
  const NoisyJob job(true);
  for (const Words& flaw : std::vector<Words>{{"constant", "smooth", "in every batch"},
                                              {"constant", "coin", "in every batch"},
                                              {"constant", "rare", "in every batch"},
                                              {"clock", "smooth", "in every batch"},
                                              {"constant-at-start", "smooth", "that it starts"}}) {
    job.use({{flaw[0], flaw[1], "1"}});
    const std::string message = job.complaint(noisy_run, 2);
    CHECK_MESSAGE(contains(message, flaw[2]), flaw[0], message);
    CHECK(contains(message, "from its own seed"));
  }
}

TEST_CASE("checks: an honest serving program converges") {
  const NoisyJob job(true);
  for (const Words& program : std::vector<Words>{{"seed", "none", "1"},
                                                 {"seed", "smooth", "1"},
                                                 {"seed", "rare", "1"},
                                                 {"first-seed", "smooth", "1"},
                                                 {"entropy", "smooth", "1"},
                                                 {"entropy", "coin", "1"},
                                                 {"constant", "last-digits", "1"}}) {
    job.use({program});
    const Json result = job.result(noisy_run + Words{"--rel-error", "2e-2"});
    CHECK_MESSAGE(errors_from(result["outputs"]["value"], 2) < 6, result);
  }
}

TEST_CASE("checks: a called program whose calls share their random numbers is refused") {
  const NoisyJob job(false);
  for (const Words& flaw : std::vector<Words>{{"clock", "auto", "the clock"},
                                              {"clock", "plain", "the clock"},
                                              {"clock-and-box", "auto", "the clock"},
                                              {"low-byte", "auto", "only a part of its seed"},
                                              {"high-bits", "plain", "only a part of its seed"},
                                              {"remainder", "plain", "only a part of its seed"}}) {
    job.use({{flaw[0], "smooth", "1"}});
    const std::string message =
        job.complaint(noisy_run + Words{"--method", flaw[1], "--rel-error", "5e-3"}, 2);
    CHECK_MESSAGE(contains(message, flaw[2]), flaw[0], message);
    CHECK(contains(message, "{seed}"));
  }
}

TEST_CASE("checks: an honest called program runs to its end") {
  const NoisyJob job(false);
  for (const Words& program : std::vector<Words>{
           {"seed", "coin", "1"}, {"clock-and-seed", "smooth", "1"}, {"entropy", "smooth", "1"}}) {
    job.use({program});
    const Json result = job.result(noisy_run + Words{"--samples", "2e4", "--method", "plain"});
    CHECK(result["samples"] == 20'000);
    CHECK_MESSAGE(errors_from(result["outputs"]["value"], 2) < 6, result);
  }
}

TEST_CASE("checks: variants that disagree end a run, and those that agree do not" *
          doctest::test_suite("long")) {
  const TestBroker broker;
  const TestWorker one(broker, "ada");
  const TestWorker other(broker, "bob", other_worker);
  const Words run = {"run", "job.toml", "--farm", broker.token("submit")};

  const NoisyJob served(true);
  // Neither target is in reach, so each run goes on until both workers have had a part of it.
  const Words for_good = {"--rel-error", "1e-5", "--samples", "1e12"};
  served.use({{"seed", "smooth", "1"}, {"seed", "smooth", "1.1"}});
  check_disagrees(served.result(run + for_good, 3));
  // The first is lower than the second almost everywhere, but has the same mean.
  served.use({{"seed", "rare", "1"}, {"entropy", "coin", "1"}});
  for (const char* method : {"auto", "regions"}) {
    CHECK(served.result(run + Words{"--samples", "1e6", "--method", method})["status"] ==
          "completed");
  }

  const NoisyJob called(false);
  called.use({{"seed", "smooth", "1"}, {"seed", "smooth", "3"}});
  check_disagrees(called.result(run + for_good, 3));
}

TEST_CASE("checks: variants are compared across a resume") {
  const TestBroker broker;
  const TestWorker other(broker, "bob", other_worker);
  for (const bool serves : {true, false}) {
    CAPTURE(serves);
    const NoisyJob job(serves);
    job.use({{"seed", serves ? "none" : "smooth", "1"},
             {"seed", serves ? "none" : "smooth", serves ? "1.01" : "3"}});
    // A local run has no tags, and so takes the first variant.
    CHECK(job.result(noisy_run + Words{"--samples", "1e4"})["status"] == "completed");
    const Words resume = {"resume", "job-1.run", "--farm", broker.token("submit")};
    const Json result = job.result(resume + Words{"--samples", serves ? "1e6" : "1e5"}, 3);
    check_disagrees(result);
    CHECK(job.result(resume, 3) == result);
  }
}

}  // namespace dicemill
