#include <limits>
#include <random>

#include "sampler/store/job_json.hpp"
#include "tests/sampler/stored_run.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

using doctest::Contains;

StoredRun peak() {
  return {"double r = s->x[0] - 0.3; s->out.value = exp(-200 * r * r); tally(s, at, s->x[1], r);",
          "dimensions = 2\n[histograms]\nat = { range = [0, 0.9], bins = 5 }\n"
          "[sampler]\nsamples = 30000\n"};
}

void check_same(const Result& left, const Result& right) {
  const auto numbers = [](const Result& result) {
    std::vector<std::optional<double>> all;
    for (const Estimate& each : result.outputs) all.insert(all.end(), {each.mean, each.error});
    for (const Estimate& each : result.bins) all.insert(all.end(), {each.mean, each.error});
    return all;
  };
  CHECK(numbers(left) == numbers(right));
  CHECK(left.status == right.status);
  CHECK(left.method == right.method);
  CHECK(left.samples == right.samples);
  CHECK(left.workers == right.workers);
}

void ask_for(Session& session, std::uint64_t samples) {
  Round round{.strands = {{session.fresh_addresses(samples), samples}}};
  session.evaluate(round);
}

}  // namespace

TEST_CASE("a run that is interrupted again and again gets the bits of one left alone") {
  StoredRun run = peak();
  for (const char* method : {"plain", "auto"}) {
    run.job.method = method;
    fs::remove(run.path());
    std::minstd_rand chance(1);
    Result result;
    int sittings = 0;
    do {
      result = run.stored(static_cast<int>(chance() % 60));
    } while (++sittings < 100 && !result.is_final);
    CHECK(sittings > 5);
    check_same(result, run.alone());
    check_same(result, RunFile(run.path()).load_result(0).value_or(Result{}));
  }
}

TEST_CASE("what came in of an interrupted round is not done again") {
  StoredRun run = peak();
  Scripted one_round([](Session& session) { ask_for(session, 1000); });
  CHECK(run.stored(7, &one_round).status == Status::interrupted);
  CHECK(run.stored(7, &one_round).samples == 1000);
}

TEST_CASE("many values that are quick to work out take no room") {
  StoredRun run = peak();
  run.job.goal.samples = 200'000;
  std::vector<std::vector<double>> seen;
  Scripted lesson([&](Session& session) {
    Round round{.strands = {{0, 150'000}}, .wants_values = true};
    seen.push_back(session.evaluate(round).values);
  });
  run.stored(-1, &lesson);
  CHECK(fs::file_size(run.path()) < 100'000);
  CHECK(run.stored(-1, &lesson).samples == 150'000);
  CHECK(seen.at(0) == seen.at(1));
}

TEST_CASE("tightening a finished run equals a fresh run at that target") {
  StoredRun run = peak();
  run.job.goal = {.rel_error = 1e-2};
  const Result loose = run.stored();
  run.job.goal = raised(run.job.goal, {.rel_error = 1e-5});
  const Result tight = run.stored();
  CHECK(tight.status == Status::converged);
  CHECK(tight.samples > loose.samples);
  check_same(tight, run.alone());
}

TEST_CASE("each round is replayed under the budget that it was chosen under") {
  StoredRun run = peak();
  run.job.goal.samples = 5000;
  run.stored(30);
  for (const std::uint64_t budget : {7000, 20'000, 90'000}) {
    run.job.goal.samples = budget;
    const Result result = run.stored();
    CHECK(result.samples > budget / 2);
    CHECK(result.samples <= budget);
  }
}

TEST_CASE("a sampler that asks for another round on replay changes nothing") {
  StoredRun run = peak();
  Scripted first([](Session& session) { ask_for(session, 100); });
  Scripted other([](Session& session) { ask_for(session, 101); });
  Scripted idle([](Session&) {});
  run.stored(-1, &first);
  const std::string before = read_file(run.path());
  CHECK_THROWS_WITH(run.stored(-1, &other), Contains("did not ask for round 0"));
  CHECK_THROWS_WITH(run.stored(-1, &idle), Contains("did not ask for round 0"));
  CHECK(read_file(run.path()) == before);
}

TEST_CASE("a damaged byte is refused, or does not matter") {
  StoredRun run = peak();
  run.job.goal.samples = 600;
  const Result sound = run.stored();
  const std::string bytes = read_file(run.path());
  int refusals = 0;
  for (std::size_t at = 20; at < bytes.size(); at += 509) {
    if (bytes[at] == 0) continue;
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(damaged[at] ^ 0x10);
    write_file(run.path(), damaged);
    try {
      RunFile(run.path()).load_job();
      check_same(run.stored(), sound);
    } catch (const InputError& error) {
      CHECK(error.what() == Contains("damaged"));
      CHECK(read_file(run.path()) == damaged);
      ++refusals;
    }
  }
  CHECK(refusals > 5);
}

TEST_CASE("a reader puts off a commit, and fails nothing") {
  StoredRun run = peak();
  RunFile file(run.path(), run.job, {});
  Database reader(run.path());
  reader.script("BEGIN; SELECT * FROM job");
  file.save_result(0, {});
  CHECK_FALSE(file.commit());
  reader.script("COMMIT");
  CHECK(file.commit());
  CHECK(file.load_result(0));
}

TEST_CASE("a solver's call is committed at once, and quick calls share their commits") {
  StoredRun run = peak();
  RunFile file(run.path(), run.job, {});
  file.save_call("a=0", {1});
  file.commit_calls_if_due();
  CHECK(file.load_calls().size() == 1);
  std::size_t calls = 1;
  CHECK(eventually([&] {
    for (const std::size_t end = calls + 100; calls < end; ++calls) {
      file.save_call(fmt::format("a={}", calls), {1});
      file.commit_calls_if_due();
    }
    return file.load_calls().size() < calls;
  }));
  CHECK(eventually([&] {
    file.commit_calls_if_due();
    return file.load_calls().size() == calls;
  }));
}

TEST_CASE("a job survives as JSON") {
  const Job job = JobFolder().read(model_lines + R"(bounds = [[-inf, 0.1], [2, inf]]
    [inputs]
    load = { lognormal = { mu = 0.1, sigma = 3 } }
    [sweep]
    a = [-0.0, 1e-320]
    [sampler]
    seed = "18446744073709551615")");
  const Job back = job_from_json(job_to_json(job));
  CHECK(job_to_json(back) == job_to_json(job));
  CHECK(back.model.bounds[0].low == -std::numeric_limits<double>::infinity());
  CHECK(back.model.inputs[0].distribution == Distribution::lognormal);
  CHECK(back.seed == job.seed);
}

TEST_CASE("a goal can only be raised") {
  const Goal usual = with_defaults({});
  CHECK(raised(usual, {.samples = 1ULL << 40U}).rel_error == 1e-3);
  CHECK_FALSE(raised(usual, {.abs_error = 1e-9}).rel_error);
  CHECK_THROWS_WITH(raised(usual, {.rel_error = 0.1}), Contains("looser"));
  CHECK(raised(usual, {.samples = 10}).samples == 10);  // the user never chose the default
  CHECK_THROWS_WITH(raised({.samples = 11}, {.samples = 10}), Contains("below"));
  CHECK_THROWS_WITH(raised({.rel_error = 0.1}, {.abs_error = 1e-9}), Contains("loosen"));
  CHECK(raised({.rel_error = 0.1, .abs_error = 1}, {.abs_error = 0.5}).rel_error == 0.1);
}

}  // namespace dicemill
