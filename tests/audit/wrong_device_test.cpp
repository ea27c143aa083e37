#include <csignal>
#include <future>

#include "sampler/store/database.hpp"
#include "tests/audit/wrong/flaw.hpp"
#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"
#include "worker/worker.hpp"

namespace dicemill {
namespace {

/// A real worker on a thread of this process, with another program for its executors.
class OddWorker {
 public:
  OddWorker(const TestBroker& broker, const std::string& name, const fs::path& program) {
    WorkerOptions options{
        .name = name, .devices = {.threads = 1, .device = "cpu"}, .dedicated = true};
    options.program = program;
    options.confinement.sandbox = false;
    running_ = std::async(std::launch::async,
                          [=, token = parse_token(broker.token("worker")),
                           stop = stop_.read_end.get()] { Worker(token, options, stop).run(); });
    REQUIRE(eventually([&] { return contains(broker.status(), '"' + name + '"'); }));
  }
  ~OddWorker() { stop_.write_end = Descriptor(); }

 private:
  Pipe stop_;
  std::future<void> running_;
};

/// A farm whose only working device is wrong. So it does all the work until it is caught.
struct FlawedFarm : Workspace {
  FlawedFarm() {
    write("model.c", "void model(Sample *s) { s->out.value = exp(-s->x[0] * s->x[1]); }\n");
  }

  void write_job(Flaw flaw, double from, const std::string& more = "") const {
    write("job.toml", fmt::format("[model]\nsource = \"model.c\"\nbounds = [[0, 1], [0, 2]]\n"
                                  "[parameters]\nflaw = {}\nfrom = {}\n{}",
                                  static_cast<int>(flaw), from, more));
  }
  [[nodiscard]] std::string job() const { return path() / "job.toml"; }
  [[nodiscard]] std::string run_file() const { return path() / "job.run"; }
  [[nodiscard]] Words on_farm() const { return {"--json", "--farm", broker.token("submit")}; }

  /// A device that never gets as far as working, but for which a run is right to wait.
  void add_bystander() {
    write("stuck", "#!/bin/sh\nread line <&4\n");  // until its worker hangs up
    fs::permissions(path() / "stuck", fs::perms::owner_all);
    bystander.emplace(broker, "stuck", path() / "stuck");
  }

  /// The result of a command during which a sound worker joins, once the wrong one is caught.
  Json rescued(const Words& arguments, std::string_view finding) {
    add_bystander();
    Background run(arguments + on_farm());
    run.await("going back to the first round");
    CHECK_MESSAGE(contains(run.err(), finding), run.err());
    const TestWorker sound(broker, "sound");
    REQUIRE_MESSAGE(run.finish().status == 0, run.err());
    return Json::parse(run.out());
  }

  [[nodiscard]] std::string query(const char* sql) const {
    return Database(run_file()).run(sql).at(0).at(0);
  }

  TestBroker broker;
  OddWorker wrong{broker, "wrong", WRONG_EXECUTOR};
  std::optional<OddWorker> bystander;
};

void check_as_clean(const Json& found, const Json& clean) {
  CHECK(bits_of(found) == bits_of(clean));
  CHECK_FALSE(contains(found.at("workers").dump(), "wrong"));
  CHECK(contains(found.at("warnings").dump(), "cpu on wrong"));
}

const Words plain_run = {"--method", "plain", "--samples", "3e5"};

TEST_CASE_FIXTURE(FlawedFarm, "a device that is wrong in its last bit leaves no trace") {
  write_job(Flaw::drift, 0);
  const Words run = {"run", job(), "--method", "vegas", "--samples", "3e5"};
  check_as_clean(rescued(run + Words{"--run-file", run_file()}, "gave a result that differs"),
                 result(run));
  CHECK(query("SELECT group_concat(DISTINCT worker) FROM shares") == "sound");
  CHECK(query("SELECT worker FROM set_aside") == "wrong");
  CHECK(query("SELECT group_concat(DISTINCT worker) FROM spans JOIN devices USING (id) "
              "WHERE computing > 0") == "sound");
}

TEST_CASE_FIXTURE(FlawedFarm, "a device's own fault does not fail the run") {
  std::string finding;
  SUBCASE("NaN") { write_job(Flaw::nan, 1e4), finding = "is NaN"; }
  SUBCASE("crash") { write_job(Flaw::crash, 1e4), finding = "the model crashed"; }
  SUBCASE("garbage") { write_job(Flaw::garbage, 1e4), finding = "malformed"; }
  const Words run = Words{"run", job()} + plain_run;
  check_as_clean(rescued(run + Words{"--run-file", run_file()}, finding), result(run));
}

TEST_CASE_FIXTURE(FlawedFarm, "a run goes back past a resume, but only as far as it must") {
  write_job(Flaw::nan, 2e5);
  const Words run = {"run", job(), "--method", "plain", "--set=sampler.looks=0", "--rel-error"};
  const Json first = result(run + Words{"1e-2", "--run-file", run_file()});
  const Json second =
      result(Words{"resume", run_file(), "--rel-error", "2e-3", "--farm", broker.token("submit")});
  REQUIRE(contains(second.at("workers").dump(), "wrong"));

  check_as_clean(rescued({"resume", run_file(), "--rel-error", "2e-4"}, "is NaN"),
                 result(run + Words{"2e-4"}));
  CHECK(query("SELECT sum(samples) FROM shares WHERE worker != 'sound'") ==
        first.at("samples").dump());

  Background later(Words{"resume", run_file(), "--rel-error", "1e-4"} + on_farm());
  later.await("earlier in this run, cpu on wrong");
}

TEST_CASE_FIXTURE(FlawedFarm, "the earlier points of a sweep are run again") {
  write_job(Flaw::none, 0, "[sweep]\nflaw = [0, 2]\n");
  const Words run = Words{"run", job()} + plain_run;
  const Json found = rescued(run + Words{"--run-file", run_file()}, "is NaN").at("points");
  const Json clean = result(run).at("points");
  REQUIRE(found.size() == 2);
  for (std::size_t i = 0; i < found.size(); ++i) check_as_clean(found.at(i), clean.at(i));
}

TEST_CASE_FIXTURE(FlawedFarm, "a run with no run file goes back too") {
  const Words run = Words{"integrate", "exp(-x[0])",        "--bounds", "0:1",
                          "--set",     "parameters.flaw=2", "--set",    "parameters.from=1e4"} +
                    plain_run;
  check_as_clean(rescued(run, "is NaN"), result(run));
}

TEST_CASE_FIXTURE(FlawedFarm, "a sampler of the user's own is started again") {
  write("choose.sh", R"(read job
for samples in 100 20000; do
  echo '{"boxes": [{"low": [0, 0], "high": [1, 1], "samples": '$samples'}]}'
  read results
done
echo "$results" | sed 's/{"results": *.\(.*\)],.*/{"result": \1}/'
)");
  write_job(Flaw::nan, 1e4, "[sampler]\ncommand = [\"sh\", \"choose.sh\"]\n");
  check_as_clean(rescued({"run", job(), "--run-file", run_file()}, "is NaN"),
                 result({"run", job()}));
}

TEST_CASE_FIXTURE(FlawedFarm, "of two devices that differ, the wrong one is set aside") {
  write_job(Flaw::drift, 1e6);
  const TestWorker sound(broker, "sound");
  Background run(
      Words{"run", job(), "--method", "plain", "--samples", "1e13", "--run-file", run_file()} +
      on_farm());
  run.await("going back to the first round");
  run.process().signal(SIGINT);
  CHECK(run.finish().status == 130);
  CHECK(query("SELECT group_concat(worker) FROM set_aside") == "wrong");
  CHECK(query("SELECT count(*) FROM shares WHERE worker = 'wrong'") == "0");
}

TEST_CASE_FIXTURE(FlawedFarm, "a device that goes wrong later is caught by its audits") {
  write_job(Flaw::drift, 1e6);
  add_bystander();
  Background run(
      Words{"run", job(), "--method", "plain", "--samples", "1e13", "--run-file", run_file()} +
      on_farm());
  run.await("cpu on wrong gave a result that differs");
  run.process().signal(SIGINT);
  CHECK(run.finish().status == 130);
  CHECK(Json::parse(run.out()).at("samples") == 0);
  CHECK(query("SELECT count(*) FROM shares") == "0");
}

TEST_CASE_FIXTURE(FlawedFarm, "a run fails if this machine disagrees with every device") {
  write_job(Flaw::drift, 0);
  const Words farm = {"--farm", broker.token("submit"), "--run-file", run_file()};
  CHECK(contains(complaint(Words{"run", job()} + plain_run + farm, 1), "not deterministic"));
  CHECK(query("SELECT count(*) FROM rounds") == "0");
  CHECK_FALSE(contains(broker.status(), "set_aside"));
}

TEST_CASE_FIXTURE(FlawedFarm, "a model's own NaN is not blamed on a device") {
  write_job(Flaw::none, 0);
  write("model.c", "void model(Sample *s) { s->out.value = sqrt(s->x[0] - 0.5); }\n");
  const std::string said = complaint({"run", job(), "--farm", broker.token("submit")}, 1);
  CHECK(contains(said, "dicemill: output 'value' is NaN"));
  CHECK_FALSE(contains(said, "wrong"));
}

}  // namespace
}  // namespace dicemill
