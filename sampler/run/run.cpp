#include "sampler/run/run.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "kernels/compiled_model.hpp"
#include "kernels/layout.hpp"
#include "kernels/pick_freeze.hpp"
#include "kernels/sieve.hpp"
#include "programs/runners/call_runner.hpp"
#include "sampler/estimates/run_estimates.hpp"
#include "sampler/job/goal.hpp"
#include "sampler/job/sweep.hpp"
#include "sampler/rounds/round_request.hpp"
#include "sampler/rounds/stored_rounds.hpp"
#include "sampler/run/earlier_result.hpp"
#include "sampler/samples/rows.hpp"

namespace dicemill {
namespace {

/// A program's work cannot be counted. It is taken for a quarter of a millisecond.
constexpr SampleCost program_cost{.operations = 1 << 20, .varies = true};
/// A solver's call, which starts a process, is taken for some tens of milliseconds.
constexpr SampleCost solver_cost{.operations = 1 << 27, .varies = true};
/// Variants end a run early once they have disagreed while it grew by this factor.
constexpr std::uint64_t growth_in_disagreement = 8;

enum class Ending { target, budget, clock, interruption, sampler };

/// A sampler's session: it keeps the budget, and decides when and how the point ends.
class Run final : public Session {
 public:
  Run(const Job& job, Sampler& sampler, const Backend& backend, const RunHooks& hooks,
      const PointPlan& plan, const Epoch& epoch)
      : job_(job),
        shape_(Layout(job.model).shape),
        per_item_(samples_per_item(job.model)),
        rule_(with_defaults(job.goal, sampler.ends_by_itself())),
        estimates_(job, plan.derived, rule_),
        sampler_(sampler),
        backend_(backend),
        hooks_(hooks),
        plan_(plan),
        epoch_(epoch),
        audited_(job.model, backend),
        rounds_(job.model, audited_, backend, plan.run_file, plan.index, epoch, plan.side_by_side),
        next_address_(epoch.first_address),
        method_(job.method),
        result_{.method = job.method, .seed = job.seed, .samples = epoch.earlier.samples} {}

  [[nodiscard]] const Model& model() const override { return job_.model; }
  [[nodiscard]] std::uint64_t seed() const override { return job_.seed; }
  [[nodiscard]] SampleCost sample_cost() const override {
    if (backend_.compiled != nullptr) return backend_.compiled->sample_cost(parameters());
    return job_.model.is_solver() ? solver_cost : program_cost;
  }
  [[nodiscard]] bool underflows() const override {
    return backend_.compiled != nullptr && backend_.compiled->underflows(parameters());
  }
  [[nodiscard]] const Shape& shape() const override { return shape_; }
  /// Methods plan by this, so it leaves out earlier epochs. The budget counts them.
  [[nodiscard]] std::uint64_t samples_spent() const override {
    return (result_.samples - epoch_.earlier.samples) / per_item_;
  }
  [[nodiscard]] std::uint64_t samples_left() const override {
    const std::uint64_t left = (budget() - std::min(budget(), result_.samples)) / per_item_;
    return is_in_calls() ? std::min(left, most_program_calls - next_call()) : left;
  }

  std::uint64_t fresh_addresses(std::uint64_t count) override {
    constexpr std::uint64_t last = std::numeric_limits<std::uint64_t>::max();
    if (count > last / 4 || (last - next_address_) / 2 < std::bit_ceil(count)) {
      throw Error("the sampler asked for more addresses than there are; ask for fewer at a time");
    }
    const std::uint64_t size = std::bit_ceil(count);
    const std::uint64_t first = (next_address_ + size - 1) / size * size;
    next_address_ = first + size;
    return first;
  }

  RoundResult evaluate(Round& round) override {
    round.seed = job_.seed;
    round.parameters = parameters();
    round.parameters.insert(round.parameters.end(), round.constants.begin(), round.constants.end());
    check_size(round, shape_);
    check_round(round, shape_);
    if (has_sieve(round) && backend_.compiled == nullptr) return sift_here(round);
    if (!round.sensitivity_units.empty() && backend_.compiled == nullptr) return sum_here(round);
    return is_in_calls() ? run_round(with_numbered_calls(round, next_call())) : run_round(round);
  }

  void report(Findings findings) override {
    if (ending_) throw RunOver{};
    estimates_.take(std::move(findings), samples_spent(), [this](Findings& all) {
      earlier_use_ = pool_if_confirmed(epoch_.earlier, per_item_, all);
    });
    result_.method = method_;
    result_.reason = reason_;
    // Work that was done is not thrown away, even if the target is met without it.
    if (rounds_.is_replaying()) return;
    rounds_.save_estimates(estimates_.names(), estimates_.estimates());
    verdict_ = has_lasting_disagreement() ? Status::inconclusive : estimates_.verdict();
    if (verdict_) end(Ending::target);
  }

  void explain(const std::string& method, const std::string& reason) override {
    method_ = method;
    reason_ = reason;
  }

  void keep_alive() override { check_for_end(0); }

  Result finish() {
    run_sampler();
    const bool is_audited = end_audits();
    const Ending ending = ending_.value_or(Ending::sampler);
    result_.status = status_after(ending);
    result_.is_final = ending != Ending::clock && ending != Ending::interruption;
    result_.names = estimates_.names();
    result_.outputs = estimates_.estimates();
    result_.bins = estimates_.bins();
    if (keeps_deviations()) result_.deviations = estimates_.paired_deviations();
    result_.blind_spot = estimates_.blind_spot();
    result_.warnings = estimates_.warnings(result_.status);
    account_for(epoch_.earlier, earlier_use_, verdict_.has_value(), result_);
    warn_of_sampler(ending);
    if (const auto warning = disagreement(true)) {
      result_.warnings.push_back(*warning);
      result_.status = std::max(result_.status, Status::inconclusive);
    }
    result_.warnings.insert(result_.warnings.end(), plan_.warnings.begin(), plan_.warnings.end());
    if (!is_audited) result_.warnings.emplace_back("the last audits of the devices were cut short");
    if (ending == Ending::interruption && backend_.is_cancelled()) {
      result_.warnings.emplace_back("the job was cancelled on the farm");
    }
    result_.parameters = values_at(job_.sweep, plan_.index);
    result_.workers = rounds_.workers();
    result_.seconds = rounds_.seconds();
    rounds_.save_result(result_);
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_in_calls() const { return job_.model.samples_per_call > 0; }
  [[nodiscard]] std::uint64_t next_call() const { return epoch_.first_address + samples_spent(); }

  /// They are only for a sweep's differences, and do not fit a result that an earlier epoch has a
  /// part in.
  [[nodiscard]] bool keeps_deviations() const {
    return !job_.sweep.empty() && epoch_.earlier.outputs.empty() &&
           count_points(job_.sweep) * estimates_.names().size() <= limits::paired_estimates;
  }

  [[nodiscard]] std::vector<double> parameters() const {
    std::vector<double> values;
    for (const Parameter& parameter : job_.model.parameters) values.push_back(parameter.value);
    return values;
  }

  /// A stored round must be chosen again under the budget that it was chosen under.
  [[nodiscard]] std::uint64_t budget() const {
    return rounds_.stored_budget().value_or(rule_.budget());
  }

  void run_sampler() {
    try {
      if (epoch_.earlier.samples > 0 && samples_left() == 0) end(Ending::budget);
      sampler_.run(*this);
      if (!ending_) rounds_.check_used_up();
    } catch (const RunOver&) {  // `ending_` says why
    } catch (const ReplayMismatch&) {
      end_audits();  // a wrong device may have misled the sampler
      throw;
    }
  }

  /// Returns false, and makes the run an interrupted one, if the user will not wait for them.
  bool end_audits() {
    const auto goes_on = [this] {
      Progress now = progress(0);
      now.is_auditing = true;
      return hooks_.on_progress(now);
    };
    if (audited_.settle(ending_ == Ending::interruption && !backend_.is_cancelled(), goes_on)) {
      return true;
    }
    ending_ = Ending::interruption;
    verdict_.reset();
    return false;
  }

  /// A program's executors send all values, since they take long to make anyway.
  RoundResult sift_here(const Round& round) {
    Round whole = unsifted(round, shape_.axes);
    const std::vector<double> all = evaluate(whole).values;
    const std::size_t own = round.samples() * shape_.outputs;
    RoundResult result;
    sift(round.sieve, 0, std::span(all).first(own), std::span(all).subspan(own), result.kept,
         result.values);
    return result;
  }

  RoundResult sum_here(const Round& round) {
    const Range all{0, round.samples()};
    RoundCollector collector(shape_, round);
    collector.add(all, sum_for_indices(round, shape_, all, [this](Round& variants) {
                    return Reply{.values = evaluate(variants).values};
                  }));
    return collector.take();
  }

  RoundResult run_round(const Round& round) {
    rounds_.check_request(round);
    if (round.samples() > samples_left()) end(Ending::budget);
    check_for_end(0);
    const Poll poll = [this](std::uint64_t delivered) { check_for_end(delivered); };
    RoundResult result = rounds_.evaluate(round, budget(), poll);
    // Only a whole round counts: the samples that finish first are not a fair choice.
    result_.samples += round.samples() * per_item_;
    if (auto proposal = proposal_for_samples(round)) result_.proposal = std::move(proposal);
    if (backend_.programs != nullptr && !rounds_.is_replaying()) {
      backend_.programs->check_round(round, poll);
    }
    return result;
  }

  /// An early one may only be a rare event that one variant has yet to meet.
  bool has_lasting_disagreement() {
    if (!disagreement(false)) {
      disagreeing_since_.reset();
      return false;
    }
    if (!disagreeing_since_) disagreeing_since_ = result_.samples;
    return result_.samples / growth_in_disagreement >= *disagreeing_since_;
  }

  /// Variants of a program may differ by less than the result's error. Until the run ends, an
  /// output whose error is in doubt is not judged: it may have seen only the tails of a peak.
  [[nodiscard]] std::optional<std::string> disagreement(bool has_ended) const {
    if (backend_.programs == nullptr || job_.model.programs.size() < 2) return std::nullopt;
    std::vector<double> negligible(job_.model.outputs.size());
    const std::vector<OutputEstimate>& estimates = estimates_.estimates();
    for (std::size_t i = 0; i < std::min(negligible.size(), estimates.size()); ++i) {
      if (estimates_.names()[i] != job_.model.outputs[i]) continue;
      const bool is_in_doubt = !estimates[i].error || estimates[i].is_carried_by_few;
      negligible[i] = is_in_doubt && !has_ended ? std::numeric_limits<double>::infinity()
                                                : estimates[i].error.value_or(0);
    }
    return backend_.programs->disagreement(negligible);
  }

  [[noreturn]] void end(Ending ending) {
    if (!ending_) ending_ = ending;
    throw RunOver{};
  }

  [[nodiscard]] std::optional<double> expected_samples() const {
    const auto budget = static_cast<double>(rule_.budget());
    if (!rule_.has_target()) return budget;
    const auto wanted = estimates_.samples_wanted();
    if (!wanted || !std::isfinite(*wanted)) return std::nullopt;
    return std::min(budget, static_cast<double>(result_.samples) + *wanted);
  }

  [[nodiscard]] Progress progress(std::uint64_t delivered) const {
    return {.names = estimates_.names(),
            .outputs = earlier_use_ == EarlierUse::unconfirmed &&
                               is_more_precise(epoch_.earlier, estimates_.estimates())
                           ? epoch_.earlier.outputs
                           : estimates_.estimates(),
            .samples = result_.samples + delivered * per_item_,
            .seconds = hooks_.seconds(),
            .expected_samples = expected_samples(),
            .time_limit = plan_.share_ends && estimates_.has_estimate() ? plan_.share_ends
                                                                        : rule_.time_limit(),
            .point = plan_.index,
            .points = count_points(job_.sweep),
            .is_replaying = rounds_.is_replaying()};
  }

  void check_for_end(std::uint64_t delivered) {
    if (ending_) throw RunOver{};
    const Progress now = progress(delivered);
    if (!hooks_.on_progress(now) || backend_.is_cancelled()) end(Ending::interruption);
    if (now.is_replaying) return;
    if (now.time_limit && now.seconds >= *now.time_limit) end(Ending::clock);
    rounds_.commit_if_due();
  }

  [[nodiscard]] Status status_after(Ending ending) const {
    if (verdict_) return *verdict_;
    if (ending == Ending::interruption) return Status::interrupted;
    if (estimates_.diverges()) return Status::divergent;
    const bool has_estimate = estimates_.has_estimate() || !epoch_.earlier.outputs.empty();
    if (!rule_.has_target() && has_estimate) return Status::completed;
    if (ending == Ending::clock) return Status::time_limit;
    const bool gave_up =
        ending == Ending::sampler && sampler_.ends_by_itself() && samples_left() > 0;
    return gave_up ? Status::inconclusive : Status::sample_limit;
  }

  void warn_of_sampler(Ending ending) {
    if (!sampler_.ends_by_itself()) return;
    if (ending == Ending::sampler && result_.status == Status::inconclusive && rule_.has_target()) {
      result_.warnings.emplace_back("the sampler came to its end before the target was reached");
    }
    if (ending != Ending::sampler && result_.status == Status::completed) {
      result_.warnings.push_back(fmt::format("the {} ran out before the sampler came to its end",
                                             ending == Ending::clock ? "time" : "budget"));
    }
  }

  const Job& job_;
  Shape shape_;
  /// The sampler counts a call of a program as one sample, and the user as this many.
  std::uint64_t per_item_;
  StoppingRule rule_;
  RunEstimates estimates_;
  Sampler& sampler_;
  Backend backend_;
  const RunHooks& hooks_;
  const PointPlan& plan_;
  const Epoch& epoch_;
  AuditedRounds audited_;
  StoredRounds rounds_;

  std::uint64_t next_address_;
  EarlierUse earlier_use_ = EarlierUse::unconfirmed;
  /// They wait for the next findings.
  std::string method_;
  std::string reason_;
  std::optional<std::uint64_t> disagreeing_since_;
  std::optional<Status> verdict_;
  std::optional<Ending> ending_;
  Result result_;
};

Epoch begin_epoch(const Job& job, const PointPlan& plan, const Epoch& last) {
  Epoch next = plan.run_file->load_next_epoch(job, plan.index);
  // The last epoch may have been killed before it got as far as the one before it.
  keep_more_precise(last.earlier, next.earlier);
  plan.run_file->save_epoch(plan.index, next);
  return next;
}

Epoch epoch_to_run(const Job& job, const PointPlan& plan) {
  if (plan.run_file == nullptr) return {};
  const std::optional<Epoch> last = plan.run_file->load_epoch(plan.index);
  if (!last) {
    plan.run_file->save_epoch(plan.index, {});
    return {};
  }
  return plan.is_built_in && last->methods != methods_version ? begin_epoch(job, plan, *last)
                                                              : *last;
}

}  // namespace

Result run_point(const Job& job, Sampler& sampler, const Backend& backend, const RunHooks& hooks,
                 const PointPlan& plan) {
  const auto run = [&](const Epoch& epoch) {
    return Run(job, sampler, backend, hooks, plan, epoch).finish();
  };
  const Epoch epoch = epoch_to_run(job, plan);
  try {
    return run(epoch);
  } catch (const ReplayMismatch& mismatch) {
    if (plan.is_built_in) return run(begin_epoch(job, plan, epoch));
    throw Error(
        "{}: the sampler did not ask for round {} as it is stored, so the run cannot go on; resume "
        "with the version of dicemill and the sampler that began it, which must choose the same "
        "rounds whenever it gets the same results",
        plan.run_file->path().string(), mismatch.round);
  }
}

}  // namespace dicemill
