#pragma once

#include <algorithm>
#include <memory>

#include "common/base/range_set.hpp"
#include "kernels/runner.hpp"
#include "sampler/estimates/derived.hpp"
#include "sampler/job/goal.hpp"
#include "sampler/results/advice.hpp"
#include "sampler/rounds/round_source.hpp"
#include "sampler/run/run.hpp"

namespace dicemill {

/// Runs rounds in this very process, with no farm: for tests and studies that make many runs.
class LocalRunner final : public RoundSource {
 public:
  explicit LocalRunner(std::unique_ptr<Runner> runner, std::uint64_t largest_range = UINT64_MAX)
      : runner_(std::move(runner)), largest_range_(largest_range) {}

  void start(const Round& round, const std::vector<Range>& done, RoundUse /*use*/) override {
    runner_->set_batch(encode(round));
    rest_ = {};
    rest_.add({0, round.samples()});
    for (const Range range : done) rest_.remove(range);
  }

  std::optional<Delivery> next(std::chrono::milliseconds /*timeout*/) override {
    Range range = rest_.ranges().front();
    range.end = range.begin + std::min(range.size(), largest_range_);
    rest_.remove(range);
    return Delivery{range, runner_->run(range).result, "local", "cpu"};
  }

 private:
  std::unique_ptr<Runner> runner_;
  std::uint64_t largest_range_;
  RangeSet rest_;
};

/// One point, with no run file. `program` is `dicemill`, which only derived values need.
inline Result run_job(const Job& job, Sampler& sampler, const Backend& backend,
                      const RunHooks& hooks = {}, const fs::path& program = {}) {
  const DerivedValues derived(job, program);
  Result result = run_point(job, sampler, backend, hooks, {derived});
  advise(result, with_defaults(job.goal, sampler.ends_by_itself()), {});
  return result;
}

}  // namespace dicemill
