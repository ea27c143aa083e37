#include "sampler/run/earlier_result.hpp"
#include "tests/sampler/stored_run.hpp"

namespace dicemill {
namespace {

Findings found(double mean, double error, bool is_provisional = false) {
  return {.outputs = {{{mean, error}}}, .samples = 1000, .is_provisional = is_provisional};
}

/// Stands for one release's method: it takes rounds of this size, and reports what it is told to.
Scripted method_of(std::uint64_t samples, const Findings& findings,
                   std::vector<std::uint64_t>* addresses = nullptr) {
  return Scripted([=](Session& session) {
    Round round{.strands = {{session.fresh_addresses(samples), samples}}};
    if (addresses != nullptr) addresses->push_back(round.strands[0].first_address);
    session.evaluate(round);
    session.report(findings);
  });
}

struct BuiltInRun : StoredRun {
  BuiltInRun() : StoredRun("s->out.value = uniform(s);", "[sampler]\nsamples = 10000\n") {
    is_built_in = true;
  }
};

}  // namespace

TEST_CASE("an earlier result is pooled only by findings that could have shown it wrong") {
  const Result earlier{.names = {"value"}, .outputs = {{{10, 0.1}}}};
  const auto use = [&](Findings findings) { return pool_if_confirmed(earlier, 1, findings); };
  CHECK(use(found(10.1, 0.29)) == EarlierUse::pooled);
  CHECK(use(found(10.1, 0.31)) == EarlierUse::unconfirmed);
  CHECK(use(found(10.1, 0.1, true)) == EarlierUse::unconfirmed);
  CHECK(use(found(10, 0)) == EarlierUse::unconfirmed);
  CHECK(use(found(11, 0.1)) == EarlierUse::contradicted);
  CHECK(use(found(9, 0.1)) == EarlierUse::contradicted);
  CHECK(use(found(11, 0.1, true)) == EarlierUse::contradicted);
  CHECK(use(found(9, 0.1, true)) == EarlierUse::unconfirmed);

  Findings findings = found(10.25, 0.2);
  const Result constant{.names = {"value"}, .outputs = {{{10, 0.0}}}};
  CHECK(pool_if_confirmed(constant, 1, findings) == EarlierUse::unusable);
  pool_if_confirmed(earlier, 1, findings);
  CHECK(findings.outputs[0].mean == doctest::Approx(10.05));
  CHECK(findings.outputs[0].error.value_or(0) == doctest::Approx(1 / std::sqrt(125.0)));
}

TEST_CASE("each change of a built-in method starts an epoch, on addresses of its own") {
  BuiltInRun run;
  std::vector<std::uint64_t> addresses;
  Result result;
  for (const std::uint64_t samples : {100, 200, 300}) {
    Scripted method = method_of(samples, found(1, 0.3), &addresses);
    result = run.stored(-1, &method);
    // The second time it is replayed, and adds nothing.
    CHECK(run.stored(-1, &method).samples == result.samples);
  }
  CHECK(result.samples == 600);
  CHECK(result.workers.at({"local", "cpu"}) == 600);
  CHECK(result.outputs.at(0).error.value_or(0) == doctest::Approx(0.3 / std::sqrt(3.0)));
  CHECK(std::set(addresses.begin(), addresses.end()) ==
        std::set<std::uint64_t>{0, 1ULL << 32U, 2ULL << 32U});
}

TEST_CASE("a wrong device takes back the epochs that rest on its work") {
  BuiltInRun run;
  Scripted first = method_of(100, found(1, 0.3));
  Scripted second = method_of(200, found(1.1, 0.3));
  run.stored(-1, &first);
  CHECK(run.stored(-1, &second).outputs.at(0).mean == doctest::Approx(1.05));
  RunFile(run.path()).take_back({"local", "cpu"}, log_nothing);
  const Result result = run.stored(-1, &second);
  CHECK(result.samples == 200);
  CHECK(result.outputs.at(0).mean == 1.1);
}

TEST_CASE("a file of format 1 is migrated by its first commit") {
  const JobFolder folder;
  const fs::path path = folder.path() / "old.run";
  write_file(path, read_file(DICEMILL_SOURCE_DIR "/tests/cli/methods-1/killed.sqlite"));
  RunFile file(path);
  Database reader(path);
  const Job job = file.load_job().job;
  CHECK(file.load_epoch(0).value_or(Epoch{}).methods == 1);
  file.save_epoch(0, file.load_next_epoch(job, 0));
  CHECK(format_of(reader) == 1);
  REQUIRE(file.commit());
  CHECK(format_of(reader) == 3);
  const Epoch epoch = file.load_epoch(0).value_or(Epoch{});
  CHECK(epoch.first_round == 81);
  CHECK(epoch.earlier.samples == 134'217'728);
  CHECK(reader.run("SELECT count(*) FROM rounds").at(0).at(0) == "81");
}

}  // namespace dicemill
