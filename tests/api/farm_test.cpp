#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cmath>
#include <csignal>
#include <future>
#include <thread>

#include "dicemill/dicemill.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

Job decay() { return integral_job("exp(-rate * x[0])", {{0, 1}}, {{"rate", 1}}); }

double mean_of(const JobResult& result, std::size_t point = 0) {
  return result.points.at(point).outputs.at(0).mean;
}

FarmOptions on_this_machine() { return {.farm = "", .device = "cpu"}; }

/// All that a library could leave changed in its process.
std::vector<std::uintptr_t> process_state() {
  std::vector<std::uintptr_t> state;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    state.push_back(reinterpret_cast<std::uintptr_t>(action.sa_handler));
    state.push_back(sigismember(&blocked, signal));
  }
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  state.push_back(descriptors.rlim_cur);
  state.push_back(descendants(getpid()).size());
  state.push_back(std::distance(fs::directory_iterator("/proc/self/fd"), {}));
  return state;
}

TEST_CASE("a session changes parameters with no compiler, and gives a fresh one's bits") {
  Farm farm(on_this_machine());
  Job job = decay();
  farm.run(job);
  const std::vector<pid_t> helpers = descendants(getpid());
  set_parameter(job, "rate", 3);
  setenv("DICEMILL_CLANG", "/bin/false", 1);
  const double again = mean_of(farm.run(job));
  unsetenv("DICEMILL_CLANG");
  CHECK(descendants(getpid()) == helpers);
  CHECK(again == doctest::Approx((1 - std::exp(-3)) / 3).epsilon(1e-6));
  CHECK(again == mean_of(Farm(on_this_machine()).run(job)));
}

TEST_CASE("a session sees that a model's file has changed") {
  const TemporaryDirectory folder;
  const Job job{.model = {.source = folder.path() / "model.c"}, .goal = {.samples = 100}};
  Farm farm(on_this_machine());
  for (const int value : {1, 2}) {
    write_file(job.model.source,
               fmt::format("void model(Sample *s) {{ s->out.value = {}; }}", value));
    CHECK(mean_of(farm.run(job)) == value);
  }
}

TEST_CASE("a job that code has made is checked as a job file is") {
  Farm farm(on_this_machine());
  const auto refusal_of = [&](const std::function<void(Job&)>& spoil) -> std::string {
    Job job = decay();
    try {
      spoil(job);
      farm.run(job);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  };
  const auto says = [&](const char* part, const std::function<void(Job&)>& spoil) {
    const std::string refusal = refusal_of(spoil);
    CHECK_MESSAGE(refusal.find(part) != std::string::npos, refusal);
  };
  says("rel_error must be positive", [](Job& job) { job.goal.rel_error = -1; });
  says("is reversed", [](Job& job) { job.model.bounds = {{1, 0}}; });
  says("did you mean 'vegas'", [](Job& job) { job.method = "vegass"; });
  says("parameters.rate", [](Job& job) { set_parameter(job, "rate", NAN); });
  says("did you mean 'rate'", [](Job& job) { set_parameter(job, "rat", 1); });
  says("whole rows", [](Job& job) { job.model.tables = {{"data", 2, {1, 2, 3}}}; });
}

TEST_CASE("a job's text reads back as the same job") {
  const TemporaryDirectory folder;
  const auto read = [&](const std::string& text) {
    write_file(folder.path() / "job.toml", text);
    return read_job_file(folder.path() / "job.toml");
  };
  const Job job = read(R"(
    [model]
    expression = "x[0] * \"é\"[0] + a"
    bounds = [[-inf, 1e-300], [0.1, 2]]
    timeout = "2ms"
    [inputs]
    b = { lognormal = { mu = -0.0, sigma = 2 } }
    a = { exponential = { rate = 3 } }
    [histograms]
    fine = { range = [[1, 1000], [0, 0.3]], bins = [300, 7], scale = ["log", "linear"] }
    odd = { edges = [0, 1, 10.5] }
    [derived]
    twice = "2 * value"
    [sweep]
    k = [1, 2.5]
    [sampler]
    seed = "18446744073709551615"
    time_limit = "8h"
    [channels.results]
    priority = -3)");
  Job again = read(job_file_text(job));
  again.model.expression_origin = job.model.expression_origin;
  CHECK(again.model == job.model);
  CHECK(again.seed == job.seed);
  CHECK(again.goal.time_limit_seconds == job.goal.time_limit_seconds);
  CHECK(again.channels == job.channels);
  CHECK(job_file_text(again) == job_file_text(job));
}

TEST_CASE("a farm outlives the thread that used it first, and serves several at once") {
  Farm farm(on_this_machine());
  Job large = decay();
  large.goal.samples = 1 << 26;  // too long for a round without the private farm
  large.method = "plain";
  const double first =
      std::async(std::launch::async, [&] { return mean_of(farm.run(large)); }).get();
  std::vector<std::future<double>> others;
  while (others.size() < 4) {
    others.push_back(std::async(std::launch::async, [&] { return mean_of(farm.run(large)); }));
  }
  for (auto& other : others) CHECK(other.get() == first);
}

TEST_CASE("a run is stopped from another thread, and resumed to the same bits") {
  const TemporaryDirectory folder;
  Farm farm(on_this_machine());
  Job job = decay();
  job.goal.samples = 1 << 24;
  std::stop_source stop;
  const auto ask_to_stop = [&](const Progress& progress) {
    if (progress.samples > 1 << 20) std::jthread([&] { stop.request_stop(); }).join();
    return true;
  };
  const fs::path file = folder.path() / "decay.run";
  const JobResult cut =
      farm.run(job, {.run_file = file, .on_progress = ask_to_stop, .stop = stop.get_token()});
  CHECK(cut.status() == Status::interrupted);
  CHECK(mean_of(farm.resume(file)) == mean_of(farm.run(job)));
}

TEST_CASE("no time left is forecast while a target has no error to judge by") {
  Job job = integral_job("x[0] < 0", {{0, 1}});
  job.goal.rel_error = 1e-3;
  int reports = 0;
  const auto check = [&](const Progress& progress) {
    CHECK_FALSE(progress.seconds_left);
    reports += progress.rate > 0 ? 1 : 0;
    return reports < 3;
  };
  Farm(on_this_machine()).run(job, {.on_progress = check});
  CHECK(reports > 0);
}

TEST_CASE("a sweep's points give the same bits side by side, also across an interruption") {
  const TemporaryDirectory folder;
  const TestBroker broker;
  const TestWorker ada(broker, "ada");
  const TestWorker bob(broker, "bob");
  Job job = decay();
  job.derived = {{"scaled", "value * rate"}};
  job.sweep = {{"rate", {}}};
  for (int rate = 1; rate <= 30; ++rate) job.sweep[0].values.push_back(rate);

  Farm farm({.farm = broker.token("submit")});
  const fs::path file = folder.path() / "sweep.run";
  const auto early = [](const Progress& progress) { return progress.point < 10; };
  CHECK(farm.run(job, {.run_file = file, .on_progress = early}).status() == Status::interrupted);
  const JobResult all = farm.resume(file);

  Farm here(on_this_machine());
  job.sweep.clear();
  for (std::size_t point = 0; point < 30; ++point) {
    set_parameter(job, "rate", static_cast<double>(point + 1));
    const Result alone = here.run(job).points.at(0);
    CHECK(all.points[point].samples == alone.samples);
    CHECK(all.points[point].outputs.at(1).mean == alone.outputs.at(1).mean);
  }
}

TEST_CASE("a point that fails beside others ends the sweep with its own cause") {
  Job job = integral_job("k == 12 ? NAN : x[0]", {{0, 1}}, {{"k", 0}});
  job.sweep = {{"k", {}}};
  for (int k = 0; k < 20; ++k) job.sweep[0].values.push_back(k);
  CHECK_THROWS_WITH(Farm(on_this_machine()).run(job), doctest::Contains("NaN"));
}

TEST_CASE("a session leaves its process as it found it") {
  const TemporaryDirectory folder;
  write_file(folder.path() / "lines", "a\nb\n");
  const std::vector<std::uintptr_t> before = process_state();
  {
    Farm farm(on_this_machine());
    Job job = decay();
    job.derived = {{"bad", "100 % (int)value"}};
    job.goal.samples = 1000;
    CHECK(std::isnan(farm.run(job).points.at(0).outputs.at(1).mean));

    const auto map_to = [&](int output) {
      const Descriptor lines(open((folder.path() / "lines").c_str(), O_RDONLY | O_CLOEXEC));
      return farm.map({.command = {"echo"}, .input = lines.get(), .output = output});
    };
    const Capture printed;
    CHECK(map_to(printed.descriptor()).lines == 2);
    CHECK(printed.text() == "a\nb\n");
    const Descriptor unread = Pipe().write_end;
    CHECK(map_to(unread.get()).end == MapTotals::End::output_closed);
  }
  CHECK(process_state() == before);
}

TEST_CASE("a job file keeps its own model after a change of folder, and behind a link") {
  const TemporaryDirectory folder;
  const fs::path before = fs::current_path();
  fs::current_path(folder.path());
  for (const std::string name : {"1", "2"}) {
    fs::create_directory(name);
    write_file(name + "/m.c", "void model(Sample *s) { s->out.value = " + name + "; }");
  }
  const auto job_with = [](const fs::path& source) {
    return fmt::format("[model]\nsource = '{}'\n[sampler]\nsamples = 10", source.string());
  };
  write_file("1/job.toml", job_with("m.c"));
  write_file("1/far.toml", job_with(folder.path() / "2/m.c"));
  fs::create_directories("deep/er");
  fs::create_directory_symlink(folder.path() / "1", "deep/er/link");
  Farm farm(on_this_machine());
  CHECK(mean_of(farm.run(read_job_file("deep/er/link/far.toml"))) == 2);
  fs::current_path("1");
  const Job job = read_job_file("job.toml");
  fs::current_path("../2");
  CHECK(mean_of(farm.run(job)) == 1);
  fs::current_path(before);
}

TEST_CASE("a compile whose status is lost is an error, and is not remembered") {
  const Job job = integral_job(fmt::format("(2^3) * x[0] + {}", getpid()), {{0, 1}});
  Farm farm(on_this_machine());
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  CHECK_THROWS_WITH(farm.run(job), doctest::Contains("SIGCHLD"));
  std::signal(SIGCHLD, before);
  CHECK_THROWS_WITH(farm.run(job), doctest::Contains("2^3"));
}

TEST_CASE("a forked process is refused its parent's session, and leaves it whole") {
  std::optional<Farm> farm(std::in_place, on_this_machine());
  Farm& session = farm.value();
  const double before = mean_of(session.run(decay()));
  const pid_t child = fork();
  if (child == 0) {
    try {
      session.run(decay());
    } catch (const std::runtime_error&) {
      farm.reset();
      _exit(0);
    }
    _exit(1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(mean_of(session.run(decay())) == before);
}

}  // namespace
}  // namespace dicemill
