#include <cmath>
#include <sstream>

#include "dicemill/result.hpp"
#include "sampler/job/sweep.hpp"
#include "tests/sampler/stored_run.hpp"

namespace dicemill {
namespace {

using doctest::Approx;
using doctest::Contains;

const std::string twins = "double u = uniform(s); s->out.a = 5 + u; s->out.b = -u;";
const std::string two_outputs = "outputs = [\"a\", \"b\"]\n";

Findings findings_of(double mean, double error) {
  return {.outputs = {{{mean, error}}}, .samples = 1000};
}

}  // namespace

TEST_CASE("derived values respect correlation, and what is not finite is unknown") {
  StoredRun run(twins, two_outputs + R"x([parameters]
    k = 3
    [derived]
    sum = "a + b"
    gap = "k * (a - b)"
    logged = "log(gap)"
    root = "sqrt(b)"
    constant = "2 * M_PI"
    [sampler]
    rel_error = 0.1
    samples = 4000)x");
  const Result result = run.alone();
  REQUIRE(result.names.size() == 7);
  const auto mean = [&](std::size_t i) { return result.outputs[i].mean; };
  const auto error = [&](std::size_t i) { return result.outputs[i].error.value_or(-1); };
  CHECK(mean(2) == Approx(5));
  CHECK(std::fabs(error(2)) < 1e-13);
  CHECK(mean(3) == 3 * (mean(0) - mean(1)));
  CHECK(error(3) / error(0) == Approx(6));
  CHECK(error(4) * mean(3) / error(3) == Approx(1));
  CHECK(std::isnan(mean(5)));
  CHECK(mean(6) == 2 * M_PI);
  CHECK(result.status == Status::sample_limit);
  CHECK(warns(result, "'root': not a finite number"));

  run.job.targets = {"gap"};
  CHECK(run.alone().status == Status::converged);
}

TEST_CASE("a mistake in a derived value names its line") {
  const JobFolder folder;
  const auto refusal = [&](const std::string& lines) {
    return folder.refusal_of([&] {
      return DerivedValues(folder.read(model_lines + "[derived]\nok = \"1\"\n" + lines),
                           DICEMILL_PROGRAM);
    });
  };
  check_message(refusal("d = \"valeu\""), "job.toml:5: 'valeu' is no output");
  check_message(refusal("d = \"e\"\ne = \"1\""), "job.toml:5: 'e' is no output");
  check_message(refusal("d = \"1/2 * value\""), "job.toml:5: 1/2");
  check_message(refusal("value = \"1\""), "job.toml:5: derived.value has the name");
  check_message(refusal("[sampler]\ntargets = [\"ko\"]"), "job.toml:6: sampler.targets[0]");
  CHECK(refusal("d = \"(value\"").starts_with("job.toml:5: "));
  CHECK(refusal("d = \"uniform(s)\"").starts_with("job.toml:5: "));
}

TEST_CASE("a histogram as a target needs every bin that holds something") {
  StoredRun run("s->out.value = 1 + uniform(s); tally(s, h, uniform(s), 1);", R"([histograms]
    h = { edges = [0, 0.02, 1, 2] }
    [sampler]
    rel_error = 0.05
    targets = ["h"])");
  const Result result = run.alone();
  CHECK(result.status == Status::converged);
  CHECK(result.bins[0].error.value_or(1) <= 0.05 * result.bins[0].mean);
}

TEST_CASE("a sampler that ends by itself") {
  StoredRun run("s->out.value = 1;", "");
  Scripted named([](Session& session) {
    session.explain("first", "");
    session.report({.outputs = {{{2, 1e-9}}}, .names = {"edge"}, .samples = 1000});
    session.report({.outputs = {{{3, 1}}}, .names = {"edge"}, .samples = 1000});
    session.explain("second", "");
  });
  const Result result = run.alone(&named);
  CHECK(result.status == Status::completed);
  CHECK(result.names == std::vector<std::string>{"edge"});
  CHECK(result.outputs[0].mean == 3);
  CHECK(result.method == "first");

  run.job.goal.rel_error = 1e-12;
  CHECK(exit_status_of(run.alone(&named).status) == 3);

  run.job.goal.rel_error = 1e-3;
  Scripted wavering([](Session& session) {
    session.report(findings_of(1, 0.01));
    session.report(findings_of(2, 1e-4));
  });
  const Result doubted = run.alone(&wavering);
  CHECK(doubted.status != Status::converged);
  CHECK(warns(doubted, "later rounds disagree"));

  const auto failure = [&](const std::function<void(Session&)>& script) {
    Scripted sampler(script);
    run.alone(&sampler);
  };
  const auto ask_for = [&](Round round) { failure([&](Session& own) { own.evaluate(round); }); };
  CHECK_THROWS_WITH(failure([](Session& own) { own.report({}); }), Contains("0 estimates"));
  CHECK_THROWS_WITH(ask_for({}), Contains("no samples"));
  CHECK_THROWS_WITH(ask_for({.strands = {{0, 1 << 30}}, .wants_values = true}), Contains("limit"));
}

TEST_CASE("a sweep is every combination, and the command line can pick one row") {
  const JobFolder folder;
  const std::string text =
      model_lines + "[parameters]\na = 7\n[sweep]\na = [1, 2]\nb = [3, 4, 5]\n";
  const Job job = folder.read(text);
  CHECK(job.model.parameters.size() == 2);
  CHECK(count_points(job.sweep) == 6);
  CHECK(values_at(job.sweep, 4)[0].value == 2);
  CHECK(values_at(job.sweep, 4)[1].value == 4);
  CHECK(folder.read(text, {.set = {"parameters.a=1", "parameters.b=4"}}).sweep.empty());

  check_message(folder.refusal(text + "c = []"), "job.toml:8: sweep.c is empty");
  check_message(folder.refusal(text + "seed = [1, 2]"), "job.toml:8: sweep.seed cannot be swept");
  std::string large = text;
  for (char name = 'c'; name < 'z'; ++name) large += fmt::format("{} = [1, 2]\n", name);
  CHECK(folder.refusal(large).find("limit of 10000 points") != std::string::npos);
}

TEST_CASE("CSV keeps numbers exact and text inert") {
  std::ostringstream out;
  write_csv(out, {.points = {{.samples = 9,
                              .names = {"=1+1", "a,\"b"},
                              .outputs = {{{0.1 + 0.2, 1e-300}}, {{-1, std::nullopt}}}}}});
  CHECK(out.str() ==
        "'=1+1_mean,'=1+1_error,\"a,\"\"b_mean\",\"a,\"\"b_error\",status,samples\n"
        "0.30000000000000004,1e-300,-1,,completed,9\n");
}

}  // namespace dicemill
