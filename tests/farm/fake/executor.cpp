// Stands in for `dicemill executor`. Its runners follow a script instead of running a model: the
// variant's file "load" says what loading does, and a batch's payload what running does.

#include "worker/executor/executor.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "worker/worker.hpp"

namespace dicemill {
namespace {

void misbehave(const std::string& verb) {
  if (verb == "throw") throw Error("told to throw");
  if (verb == "hang") pause();
  if (verb != "crash") return;
  std::fputs("told to crash\n", stderr);
  std::abort();
}

/// A script reads "VERB [FIRST [LAST]]"; a fault strikes the items FIRST to LAST.
class ScriptedRunner : public Runner {
 public:
  explicit ScriptedRunner(VariantFiles files) : files_(std::move(files)) {
    if (files_.contains("load")) misbehave(read_file(files_.at("load")));
    if (files_.contains("slowness")) slowness_ = std::stoull(read_file(files_.at("slowness")));
  }

  void set_batch(std::string_view payload) override {
    payload_ = payload;
    first_ = 0;
    std::istringstream script(payload_.substr(0, 100));
    script >> verb_ >> first_;
    if (!(script >> last_)) last_ = first_;
  }

  void set_inputs(std::vector<std::string>&& inputs) override { inputs_ = std::move(inputs); }

  Outcome run(Range range) override {
    const bool struck = range.begin <= last_ && first_ < range.end;
    if (struck) misbehave(verb_);
    if (struck && verb_ == "fail") throw ItemError(std::max(first_, range.begin), "told to fail");
    if (verb_ == "first") return {inputs_.front(), false, range.size() - 1};
    if (verb_ == "print") write_all(STDOUT_FILENO, std::string(300'000, '!'));
    if (verb_ == "sleep") {
      std::this_thread::sleep_for(std::chrono::nanoseconds(first_ * slowness_ * range.size()));
    }
    if (verb_ == "nanoseconds") {
      const TimePoint end = Clock::now() + std::chrono::nanoseconds(first_ * range.size());
      while (Clock::now() < end) {
      }
    }
    return {result(), struck && verb_ == "spoil"};
  }

 private:
  [[nodiscard]] std::string result() const {
    if (verb_ == "echo") return payload_;
    if (verb_ == "hash") return content_hash(read_file(files_.at("data")));
    if (verb_ == "environment") return read_file("/proc/self/environ");
    if (verb_ == "policy") return std::to_string(sched_getscheduler(0));
    if (verb_ == "shell") return run_in_shell(payload_.substr(verb_.size()));
    return std::to_string(getpid());
  }

  // All that it prints. $1 is the job's file "data".
  [[nodiscard]] std::string run_in_shell(const std::string& script) const {
    const std::string data = files_.contains("data") ? files_.at("data") : "";
    const Finished finished = run_command({.arguments = {"/bin/sh", "-c", script, "sh", data}});
    return finished.out + finished.err;
  }

  VariantFiles files_;
  std::string payload_;
  std::vector<std::string> inputs_;
  std::string verb_;
  std::uint64_t first_ = 0;
  std::uint64_t last_ = 0;
  std::uint64_t slowness_ = 1;
};

}  // namespace
}  // namespace dicemill

// Given "worker TOKEN", it is a worker with such executors, which a test can kill. Asked to search
// for OpenCL devices, it crashes as a bad driver would.
int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace dicemill;
  if (argc < 3) misbehave("crash");
  if (std::string_view(argv[1]) == "worker") {
    const WorkerOptions options{.name = "mortal",
                                .devices = {.threads = 1, .device = "cpu"},
                                .dedicated = true,
                                .confinement = {.sandbox = !sandbox_problem()}};
    Worker(parse_token(argv[2]), options, -1).run();
  }
  run_executor(read_executor_setup({argv + 2, argv + argc}),
               [](const std::string& /*device*/, const VariantFiles& files) {
                 return std::make_unique<ScriptedRunner>(files);
               });
}
