#include <fmt/format.h>

#include <csignal>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

/// Prints SCALE times the average of x over the box, with noise from the seed.
constexpr const char* line_script = R"(
awk "BEGIN { printf \"log\n%.17g\n\", $4 * ($2 + ($3 - $2) * ($1 / 2147483648 + 4.5) / 10) }")";

std::string script_table(const std::string& scale = "1", const std::string& more = "") {
  return fmt::format(R"([[model.program]]
command = ["sh", "sim.sh", "{{seed}}", "{{lo}}", "{{hi}}", "{}"]
files = ["sim.sh"]
{}
)",
                     scale, more);
}

/// A job over x from 1 to 3, whose program is this shell script.
void write_script_job(const Workspace& here, const std::string& script,
                      const std::string& rest = script_table()) {
  here.write("sim.sh", script);
  here.write("job.toml", "[model]\nbounds = [[1, 3]]\nsamples_per_call = 100\n" + rest);
}

Words job_on(const TestBroker& broker, const fs::path& job, const Workspace& here) {
  return {"run", job, "--farm", broker.token("submit"), "--run-file", here.path() / "a.run"};
}

TEST_CASE("programs: a sweep counts samples, has the same bits on any threads, and resumes") {
  const Workspace here;
  write_script_job(here, line_script, script_table("{a}") + R"(
[sweep]
a = [1, 2.5]
[derived]
half = "value / 2"
[channels.results]
rate_limit = "10M"
compress = true
)");
  const Words job = {"run", "job.toml", "--method", "plain", "--samples"};
  const Json whole = here.result(job + Words{"6450", "--threads", "2"})["points"][1];
  CHECK(whole["samples"] == 6400);
  CHECK(whole["workers"][0]["samples"] == 6400);
  CHECK(errors_from(whole["outputs"]["value"], 10) < 4);
  CHECK(errors_from(whole["outputs"]["half"], 5) < 4);

  CHECK(here.result(job + Words{"3200", "--threads", "1", "--run-file",
                                "a.run"})["points"][0]["samples"] == 3200);
  const Words resume = {"resume", "a.run", "--samples", "6450"};
  here.write("sim.sh", "echo 1");
  CHECK(contains(here.complaint(resume, 2), "sim.sh has changed"));
  here.write("sim.sh", line_script);
  CHECK(bits_of(here.result(resume)["points"][1]) == bits_of(whole));
}

TEST_CASE("programs: a user's sampler gets whole calls, in boxes and at points") {
  const Workspace here;
  write_script_job(here, line_script, script_table() + "[sampler]\ncommand = ['python3', 'c.py']");
  here.write("c.py", R"(
import json
def ask(request):
    print(json.dumps(request), flush=True)
    return json.loads(input())
job = json.loads(input())
box = ask({"boxes": [{"low": [2], "high": [2.5], "samples": 1550}]})
assert job["samples_left"] - box["samples_left"] == 16 * job["samples_per_call"]
point = ask({"points": [{"x": [1.25], "samples": 1}]})
print(json.dumps({"result": {"box": box["results"][0]["value"], "at": point["results"][0]["value"]}}))
)");
  const Json result = here.result({"run", "job.toml"});
  CHECK(result["samples"] == 1700);
  CHECK(errors_from(result["outputs"]["box"], 1.125) < 4);
  CHECK(result["outputs"]["at"]["mean"] == 1.25);
}

TEST_CASE("programs: one that fails is named with its host, its cause and its last words") {
  const Workspace here;
  for (const auto& [script, cause] :
       std::map<std::string, std::string>{{"kill -SEGV $$", "signal 11"},
                                          {"echo 1; exit 3", "exit status 3"},
                                          {"sleep 600", "timeout of 0.5 s"},
                                          {"echo nan", "NaN"}}) {
    const bool hangs = script.starts_with("sleep");
    write_script_job(
        here, "echo last words >&2; " + script,
        std::string("retries = 0\n") + (hangs ? "timeout = 0.5\n" : "") + script_table());
    const std::string message = here.complaint({"run", "job.toml", "--threads", "1"}, 1);
    CAPTURE(message);
    CHECK(contains(message, cause));
    CHECK(contains(message, "(cpu): `sh sim.sh "));
    CHECK((hangs || contains(message, "last words")));
  }
  write_script_job(here, "echo 0.5");
  CHECK(contains(here.complaint({"run", "job.toml"}, 2), "ignores its seed"));
}

TEST_CASE("programs: a job's mistakes are refused before any work") {
  const Workspace here;
  const auto command = [](const char* words) {
    return fmt::format("[[model.program]]\ncommand = ['a', {}]\n", words);
  };
  for (const auto& [rest, cause] : std::map<std::string, std::string>{
           {command("'{lo}', '{hi}'"), "lacks {seed}"},
           {command("'{seed}', '{lo}'"), "lacks {lo} or {hi}"},
           {command("'{sead}'"), "did you mean 'seed'?"},
           {command("'{seed'"), "never closed"},
           {command("'{device}'"), "needs = [\"opencl\"]"},
           {command("1"), "in quotes"},
           {command("'b'") + "files = ['absent']", "absent"},
           {"[model.program]\ncommand = ['a']", "double brackets"},
           {"command = ['a']", "move it under [[model.program]]"},
           {"expression = '1'\n" + script_table(), "cannot stand beside"},
           {script_table("1", "timeout = 3"), "move it under [model]"},
           {script_table("1", "serve = 'yes'"), "true or false"},
           {script_table("1", "needs = ['big']"), "a CPU on a worker with --tag big"},
           {script_table() + script_table(), "would never run"},
           {script_table() + command("'b'") + "serve = true", "all programs serve, or none"},
           {script_table() + "[sampler]\nmethod = 'vegas'", "chooses each point"},
           {script_table() + "[sampler]\nsamples = 99", "less than the 100 of one call"},
           {script_table() + "[sweep]\nb = [1, 2]", "lacks {b}"},
           {script_table() + "[inputs]\nb = { uniform = [0, 1] }", "name them in its command"},
           {script_table() + "[channels.result]", "did you mean 'results'?"},
           {script_table() + "[channels.files]\nrate_limit = 10", "at least 1K"},
           {script_table() + "[channels.tasks]\npriority = 0.5", "whole number"}}) {
    write_script_job(here, "", rest);
    const std::string message = here.complaint({"run", "job.toml"}, 2);
    CHECK_MESSAGE(contains(message, cause), message);
  }
}

TEST_CASE("programs: a job waits for the tags it needs, and outlives a host where it fails") {
  const Workspace here;
  write_script_job(here, line_script, script_table("1", "needs = ['good']") + R"([[model.program]]
command = ["./absent", "{seed}", "{lo}", "{hi}"]
needs = ["bad"]
[sampler]
samples = 1e4
)");
  const TestBroker broker;
  Background run(job_on(broker, here.path() / "job.toml", here) + Words{"--json"});
  run.await("waiting for a CPU on a worker with --tag good, or a CPU on a worker with --tag bad");
  const TestWorker bad(broker, "ada", {"--device", "cpu", "--threads", "1", "--tag", "bad"});
  run.await("./absent is missing");
  const TestWorker good(broker, "bob", {"--device", "cpu", "--threads", "1", "--tag", "good"});
  REQUIRE_MESSAGE(run.finish().succeeded(), run.err());
  CHECK(contains(run.err(), "ada"));
  CHECK(errors_from(Json::parse(run.out())["outputs"]["value"], 4) < 4);
}

TEST_CASE("programs: the OpenMP and OpenCL examples share a job, and a worker is killed") {
  const Workspace here;
  fs::copy(example("peak"), here.path());
  const Finished built = run_command({.arguments = {here.path() / "build"}});
  REQUIRE_MESSAGE(built.exit.succeeded(), built.err);

  const TestBroker broker;
  TestWorker opencl(broker, "ada", {"--device", "opencl"});
  Background run(job_on(broker, here.path() / "peak.toml", here) +
                 Words{"--json", "--samples", "3e6", "--set", "model.samples_per_call=1e4"});
  // The OpenCL program starts slowly, and is far from the end when the other joins.
  REQUIRE_MESSAGE(eventually([&] {
                    const Json jobs = Json::parse(broker.status())["jobs"];
                    return !jobs.empty() && jobs[0]["items_done"] >= 2;
                  }),
                  run.err());
  const TestWorker cpu(broker, "bob");
  opencl.process().signal(SIGKILL);
  REQUIRE_MESSAGE(run.finish().succeeded(), run.err());

  const Json result = Json::parse(run.out());
  CAPTURE(result);
  CHECK(result["method"] == "regions");
  CHECK(errors_from(result["outputs"]["value"], 0.0055683279968060245) < 5);
  CHECK_FALSE(contains(result["warnings"].dump(), "programs disagree"));
  REQUIRE(result["workers"].size() == 2);
  CHECK(result["workers"][0]["samples"].get<int>() + result["workers"][1]["samples"].get<int>() ==
        result["samples"]);
}

}  // namespace
}  // namespace dicemill
