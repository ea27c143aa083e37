#pragma once

#include <algorithm>

#include "kernels/compiled_model.hpp"
#include "kernels/device.hpp"
#include "sampler/estimates/derived.hpp"
#include "sampler/job/goal.hpp"
#include "sampler/methods/methods.hpp"
#include "sampler/run/run.hpp"
#include "sampler/store/run_file.hpp"
#include "tests/sampler/job_folder.hpp"
#include "tests/support/local_runner.hpp"

namespace dicemill {

/// A job that is compiled once and run many times in this process, in ranges of 100 samples.
class StoredRun {
 public:
  StoredRun(const std::string& code, const std::string& tables)
      : job(read(code, tables)), compiled_(job.model), derived_(job, DICEMILL_PROGRAM) {}

  /// With no run file.
  Result alone(Sampler* own = nullptr) {
    const auto built_in = make_sampler(job);
    LocalRunner runner = make_runner();
    return run_point(job, own != nullptr ? *own : *built_in, {runner}, {}, {derived_});
  }

  /// Starts or resumes the run file, and is interrupted after so many looks at its progress.
  Result stored(int looks = -1, Sampler* own = nullptr) {
    const auto built_in = make_sampler(job);
    job.goal = with_defaults(job.goal);
    const auto file = fs::exists(path())
                          ? std::make_unique<RunFile>(path())
                          : std::make_unique<RunFile>(path(), job, compiled_.sources());
    file->save_goal(job);
    LocalRunner runner = make_runner();
    const RunHooks hooks{[&](const Progress& now) { return now.is_replaying || looks-- != 0; }};
    Result result =
        run_point(job, own != nullptr ? *own : *built_in, {runner}, hooks,
                  {.derived = derived_, .run_file = file.get(), .is_built_in = is_built_in});
    file->flush(log_nothing);
    return result;
  }

  [[nodiscard]] fs::path path() const { return folder.path() / "test.run"; }

  JobFolder folder;
  Job job;
  /// Whether a sampler that `stored` is given stands for a method of ours.
  bool is_built_in = false;

 private:
  Job read(const std::string& code, const std::string& tables) const {
    folder.write("model.c", "void model(Sample *s) {\n" + code + "\n}\n");
    return folder.read(model_lines + tables);
  }

  [[nodiscard]] LocalRunner make_runner() const {
    const auto needs = compiled_.needs_for(find_cpu().tags).value_or(std::vector<std::string>{});
    return LocalRunner(load_runner("cpu", 1, compiled_.build(needs).files), 100);
  }

  CompiledModel compiled_;
  DerivedValues derived_;
};

/// A sampler from a function.
class Scripted final : public Sampler {
 public:
  explicit Scripted(std::function<void(Session&)> script) : script_(std::move(script)) {}
  void run(Session& session) override { script_(session); }

 private:
  std::function<void(Session&)> script_;
};

inline bool warns(const Result& result, std::string_view part) {
  return std::any_of(result.warnings.begin(), result.warnings.end(),
                     [&](const std::string& text) { return text.find(part) != std::string::npos; });
}

}  // namespace dicemill
