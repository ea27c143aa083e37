#include "dicemill/differences.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "sampler/job/sweep.hpp"
#include "sampler/methods/methods.hpp"
#include "sampler/store/records.hpp"
#include "tests/sampler/in_process.hpp"

namespace dicemill {
namespace {

/// A sweep of `p`, run in this process.
class LoadedSweep {
 public:
  LoadedSweep(const std::string& value, const std::string& tables)
      : loaded_(model_lines + tables, "void model(Sample *s) { s->out.value = " + value + "; }") {}

  JobResult run(std::uint64_t seed = 1) {
    Job& job = loaded_.job;
    job.seed = seed;
    JobResult all{.job = job};
    for (std::size_t i = 0; i < count_points(job.sweep); ++i) {
      set_parameters(job.model, values_at(job.sweep, i));
      all.points.push_back(loaded_.run(*make_sampler(job)));
    }
    return all;
  }

  /// Of the first output, and of a hundred seeds.
  int slopes_within_two_errors(double exact) {
    int covered = 0;
    for (std::uint64_t seed = 1; seed <= 100; ++seed)
      covered +=
          errors_off(differences_of(run(seed)).at(0).changes.at(0).slope, exact) <= 2 ? 1 : 0;
    return covered;
  }

 private:
  LoadedJob loaded_;
};

double independent_error(const JobResult& all, std::size_t output) {
  return std::hypot(all.points[0].outputs[output].error.value_or(0),
                    all.points[1].outputs[output].error.value_or(0));
}

/// Two parameters, and points whose one estimate is a * b, with an error of 3 or 4.
JobResult made_up_sweep(const std::string& name) {
  JobResult all{.job = {.sweep = {{"a", {1, 3}}, {"b", {10, 20, 15}}}}};
  for (std::size_t i = 0; i < 6; ++i) {
    const std::vector<Parameter> values = values_at(all.job.sweep, i);
    const Estimate estimate{values[0].value * values[1].value, i % 2 == 0 ? 3 : 4};
    all.points.push_back({.names = {name}, .outputs = {{estimate}}, .parameters = values});
  }
  return all;
}

const std::string few_plain_samples = "[sampler]\nsamples = 2048\nlooks = 256\n";

}  // namespace

TEST_CASE("differences: outputs and derived values gain from common draws, statistics do not") {
  const JobResult all = LoadedSweep("exp(s->param.p * uniform(s))",
                                    "[sweep]\np = [1, 1.001]\n[derived]\ntwice = \"2 * value\"\n"
                                    "[statistics]\nvalue = { sd = true }\n" +
                                        few_plain_samples)
                            .run();
  const std::vector<Change> changes = differences_of(all).at(0).changes;
  REQUIRE(changes.size() == 3);
  CHECK(errors_off(changes[0].slope, 1.00036) < 3);
  CHECK(changes[0].difference.error.value_or(1) < independent_error(all, 0) / 100);
  CHECK(changes[1].difference.error.value_or(0) / independent_error(all, 1) == doctest::Approx(1));
  CHECK(changes[2].slope.error.value_or(0) / changes[0].slope.error.value_or(0) ==
        doctest::Approx(2));

  const Result stored = unpack_result(pack_result(all.points[1], {}), {});
  CHECK(difference_between(all.points[0], stored, "twice").error == changes[2].difference.error);
  CHECK(std::isnan(difference_between(all.points[0], stored, "thrice").mean));
}

TEST_CASE("differences: errors hold for a smooth model, and for a jump that few samples cross") {
  CHECK(
      LoadedSweep("pow(s->param.p * uniform(s), 2)", "[sweep]\np = [1, 1.01]\n" + few_plain_samples)
          .slopes_within_two_errors(0.67) >= 92);
  CHECK(LoadedSweep("uniform(s) < s->param.p", "[sweep]\np = [0.3, 0.302]\n" + few_plain_samples)
            .slopes_within_two_errors(1) >= 92);
}

TEST_CASE("differences: where no sample crosses a jump, the error is that of independent points") {
  const JobResult all =
      LoadedSweep("uniform(s) < s->param.p", "[sweep]\np = [0.3, 0.30000001]\n" + few_plain_samples)
          .run();
  const Estimate difference = difference_between(all.points[0], all.points[1], "value");
  CHECK(difference.mean == 0);
  CHECK(difference.error.value_or(0) / independent_error(all, 0) == doctest::Approx(1));
}

TEST_CASE("differences: each parameter's neighbours, as JSON, CSV and a table") {
  JobResult all = made_up_sweep("=v");
  all.points[5].outputs.clear();  // it was interrupted
  std::ostringstream json, csv, table;
  write_differences_csv(csv, all);
  CHECK(csv.str() ==
        "parameter,to,a,b,'=v_difference,'=v_difference_error,'=v_slope,'=v_slope_error\n"
        "a,3,1,10,20,5,10,2.5\n"
        "a,3,1,20,40,5,20,2.5\n"
        "a,3,1,15,,,,\n"
        "b,20,1,10,10,5,1,0.5\n"
        "b,15,1,20,-5,5,1,1\n"
        "b,20,3,10,30,5,3,0.5\n"
        "b,15,3,20,,,,\n");
  write_json(json, all);
  CHECK(nlohmann::json::parse(json.str())["differences"][4] == nlohmann::json::parse(R"({
    "parameter": "b", "from": 20, "to": 15, "points": [1, 2],
    "outputs": {"=v": {"difference": {"mean": -5, "error": 5}, "slope": {"mean": 1, "error": 1}}}
  })"));
  write_differences_table(table, all);
  CHECK(table.str().starts_with(
      "\n== from a = 1, b = 10 to a = 3\n=v difference  20.0 ± 5.0\n=v slope       10.0 ± 2.5\n"));
}

}  // namespace dicemill
