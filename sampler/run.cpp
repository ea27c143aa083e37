#include "sampler/run.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "kernels/layout.hpp"
#include "kernels/portable/cpu/block.h"
#include "sampler/fault_message.hpp"
#include "sampler/round_collector.hpp"
#include "sampler/stopping.hpp"

namespace dicemill {
namespace {

constexpr std::chrono::milliseconds poll_interval{50};

/// Unwinds a sampler. It is no std::exception, so that a sampler's own handlers let it pass.
struct RunOver {
  Status status;
};

class Run final : public Session {
 public:
  Run(const Job& job, RoundRunner& runner, const RunHooks& hooks)
      : job_(job),
        shape_(Layout(job.model).shape),
        rule_(job.goal),
        runner_(runner),
        hooks_(hooks),
        result_{.method = job.method, .seed = job.seed} {}

  [[nodiscard]] const Shape& shape() const override { return shape_; }
  [[nodiscard]] std::uint64_t samples_spent() const override { return result_.samples; }
  [[nodiscard]] std::uint64_t samples_left() const override {
    return rule_.budget() - result_.samples;
  }

  std::uint64_t fresh_addresses(std::uint64_t count) override {
    // Starting at a block's first lane is fastest.
    return std::exchange(next_address_,
                         next_address_ + (count + DM_LANES - 1) / DM_LANES * DM_LANES);
  }

  RoundResult evaluate(Round& round) override {
    round.seed = job_.seed;
    round.parameters.clear();
    for (const Parameter& parameter : job_.model.parameters) {
      round.parameters.push_back(parameter.value);
    }
    RoundCollector collector(shape_, round);
    SamplesByDevice shares;
    std::uint64_t delivered = 0;
    runner_.start(round);
    while (!collector.is_whole()) {
      check_for_end(delivered);
      const auto delivery = runner_.next(poll_interval);
      if (!delivery) continue;
      const Reply reply = decode_reply(delivery->reply);
      if (reply.fault) throw Error("{}", describe_fault(job_.model, round, *reply.fault));
      collector.add(delivery->range, reply);
      shares[{delivery->worker, delivery->device}] += delivery->range.size();
      delivered += delivery->range.size();
    }
    // Only a whole round counts: the samples that finish first are not a fair choice.
    result_.samples += delivered;
    for (const auto& [device, samples] : shares) result_.workers[device] += samples;
    return collector.take();
  }

  void report(std::shared_ptr<const Findings> findings) override {
    findings_ = std::move(findings);
    result_.outputs = findings_->outputs();
    if (const auto status = rule_.judge(result_.outputs, findings_->samples())) {
      throw RunOver{*status};
    }
  }

  void explain(const std::string& method, const std::string& reason) override {
    result_.method = method;
    result_.reason = reason;
  }

  Result finish(Sampler& sampler) {
    try {
      sampler.run(*this);
      result_.status = rule_.has_target() ? Status::sample_limit : Status::completed;
    } catch (const RunOver& over) {
      result_.status = over.status;
    }
    if (findings_) result_.bins = findings_->bins();
    result_.warnings = rule_.warnings(job_.model.outputs, result_);
    result_.seconds = seconds();
    return std::move(result_);
  }

 private:
  [[nodiscard]] double seconds() const { return in_seconds(Clock::now() - hooks_.start); }

  [[nodiscard]] double expected_samples() const {
    const auto budget = static_cast<double>(rule_.budget());
    if (!rule_.has_target() || !findings_) return budget;
    const double shortfall = rule_.shortfall(result_.outputs);
    if (shortfall == 0) return budget;
    const auto measured = static_cast<double>(findings_->samples());
    return std::min(budget,
                    static_cast<double>(result_.samples) + measured * (shortfall * shortfall - 1));
  }

  void check_for_end(std::uint64_t delivered) const {
    const Progress progress{result_.outputs, result_.samples + delivered, seconds(),
                            expected_samples(), rule_.time_limit()};
    if (!hooks_.on_progress(progress)) throw RunOver{Status::interrupted};
    if (progress.time_limit && progress.seconds >= *progress.time_limit) {
      throw RunOver{rule_.has_target() || !findings_ ? Status::time_limit : Status::completed};
    }
  }

  const Job& job_;
  Shape shape_;
  StoppingRule rule_;
  RoundRunner& runner_;
  const RunHooks& hooks_;
  std::uint64_t next_address_ = 0;
  std::shared_ptr<const Findings> findings_;
  Result result_;
};

}  // namespace

Result run_job(const Job& job, Sampler& sampler, RoundRunner& runner, const RunHooks& hooks) {
  return Run(job, runner, hooks).finish(sampler);
}

}  // namespace dicemill
