#include "sampler/run.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "kernels/layout.hpp"
#include "programs/call_runner.hpp"
#include "sampler/advice.hpp"
#include "sampler/audit/wrong_device.hpp"
#include "sampler/fault_message.hpp"
#include "sampler/goal.hpp"
#include "sampler/limits.hpp"
#include "sampler/round_collector.hpp"
#include "sampler/standing.hpp"
#include "sampler/store/run_file.hpp"
#include "sampler/sweep.hpp"
#include "sampler/time_book.hpp"

namespace dicemill {
namespace {

constexpr std::chrono::milliseconds poll_interval{50};
/// How long audits may go on after an interruption, unless a result is known to be wrong.
constexpr std::chrono::milliseconds time_for_last_audits{500};

enum class Ending { target, budget, clock, interruption, sampler };

/// Unwinds a sampler. It is no std::exception, so that a sampler's own handlers let it pass.
struct RunOver {};

void check_size(const Round& round, const Shape& shape) {
  if (round.strands.empty()) throw Error("the sampler asked for a round with no samples");
  const auto require = [](double count, std::uint64_t limit, const char* what) {
    if (count <= static_cast<double>(limit)) return;
    throw Error("the sampler asked for a round of {:.0f} {}, past the limit of {}; split it", count,
                what, limit);
  };
  // As doubles, which cannot wrap around.
  double samples = 0;
  for (const Strand& strand : round.strands) samples += static_cast<double>(strand.samples);
  const auto strands = static_cast<double>(round.strands.size());
  const auto outputs = static_cast<double>(shape.outputs);
  require(samples, limits::samples, "samples");
  require(strands, limits::round_strands, "strands");
  require(static_cast<double>(round.boxes.size()), limits::round_numbers, "numbers in boxes");
  require((round.wants_values ? samples : strands) * outputs, limits::round_numbers, "results");
}

/// The round with each call's number in the run as its address, so that no two share a seed.
Round with_numbered_calls(Round round, std::uint64_t first) {
  if (round.sequence != Sequence::random || round.map.bins > 0 || round.mixture.components > 0) {
    throw Error(
        "the sampler asked for Sobol points, a map or a mixture, but a program chooses its own "
        "points; ask for boxes only, or use serve = true");
  }
  for (Strand& strand : round.strands) {
    strand.first_address = std::exchange(first, first + strand.samples);
  }
  return round;
}

class Run final : public Session {
 public:
  Run(const Job& job, Sampler& sampler, RoundRunner& runner, const RunHooks& hooks,
      const PointPlan& plan)
      : job_(job),
        shape_(Layout(job.model).shape),
        per_item_(samples_per_item(job.model)),
        rule_(with_defaults(job.goal, sampler.ends_by_itself())),
        standing_(job, plan.derived, rule_),
        sampler_(sampler),
        runner_(runner),
        hooks_(hooks),
        plan_(plan),
        method_(job.method),
        result_{.method = job.method, .seed = job.seed} {
    load_next_round();
  }

  [[nodiscard]] const Model& model() const override { return job_.model; }
  [[nodiscard]] std::uint64_t seed() const override { return job_.seed; }
  [[nodiscard]] const Shape& shape() const override { return shape_; }
  [[nodiscard]] std::uint64_t samples_spent() const override { return result_.samples / per_item_; }
  [[nodiscard]] std::uint64_t samples_left() const override {
    const std::uint64_t all =
        is_in_calls() ? std::min(budget() / per_item_, most_program_calls) : budget();
    return all - std::min(all, samples_spent());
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
    round.parameters.clear();
    for (const Parameter& parameter : job_.model.parameters) {
      round.parameters.push_back(parameter.value);
    }
    check_size(round, shape_);
    check_round(round, shape_);
    return is_in_calls() ? run_round(with_numbered_calls(round, samples_spent()))
                         : run_round(round);
  }

  void report(Findings findings) override {
    if (ending_) throw RunOver{};
    standing_.take(std::move(findings), samples_spent());
    result_.method = method_;
    result_.reason = reason_;
    // Work that was done is not thrown away, even if the target is met without it.
    if (is_replaying()) return;
    if (plan_.run_file != nullptr && rounds_ > 0) {
      plan_.run_file->save_estimates({plan_.index, rounds_ - 1}, standing_.names(),
                                     standing_.estimates());
    }
    verdict_ = standing_.verdict();
    if (verdict_) end(Ending::target);
  }

  void explain(const std::string& method, const std::string& reason) override {
    method_ = method;
    reason_ = reason;
  }

  void keep_alive() override { check_for_end(0); }

  Result finish() {
    try {
      sampler_.run(*this);
    } catch (const RunOver&) {  // `ending_` says why
    }
    if (stored_ && !ending_) refuse_replay();
    const bool is_audited = end_audits();
    const Ending ending = ending_.value_or(Ending::sampler);
    result_.status = status_after(ending);
    result_.is_final = ending != Ending::clock && ending != Ending::interruption;
    result_.names = standing_.names();
    result_.outputs = standing_.estimates();
    result_.bins = standing_.bins();
    result_.warnings = standing_.warnings(result_.status);
    warn_of_sampler(ending);
    for (const std::string& warning : runner_.end_point()) result_.warnings.push_back(warning);
    result_.warnings.insert(result_.warnings.end(), plan_.warnings.begin(), plan_.warnings.end());
    if (!is_audited) result_.warnings.emplace_back("the last audits of the devices were cut short");
    if (ending == Ending::interruption && runner_.is_cancelled()) {
      result_.warnings.emplace_back("the job was cancelled on the farm");
    }
    result_.parameters = values_at(job_.sweep, plan_.index);
    result_.seconds = own_seconds();
    if (plan_.run_file != nullptr && !is_replaying()) {
      plan_.run_file->save_result(plan_.index, result_);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_in_calls() const { return job_.model.samples_per_call > 0; }
  [[nodiscard]] bool is_replaying() const { return stored_ && stored_->record.is_whole; }

  /// A stored round must be chosen again under the budget that it was chosen under.
  [[nodiscard]] std::uint64_t budget() const {
    return stored_ ? stored_->record.budget : rule_.budget();
  }

  [[nodiscard]] double seconds() const { return in_seconds(Clock::now() - hooks_.start); }
  [[nodiscard]] double own_seconds() const { return earlier_seconds_ + seconds() - plan_.begins; }

  void load_next_round() {
    stored_.reset();
    if (plan_.run_file != nullptr) stored_ = plan_.run_file->load_round({plan_.index, rounds_});
    if (stored_) earlier_seconds_ = stored_->record.seconds;
  }

  /// Returns false, and makes the run an interrupted one, if the user will not wait for them.
  bool end_audits() {
    int interruptions = ending_ == Ending::interruption && !runner_.is_cancelled() ? 1 : 0;
    TimePoint interrupted = Clock::now();
    while (!runner_.settle(poll_interval)) {
      Progress now = progress(0);
      now.is_auditing = true;
      if (!hooks_.on_progress(now) && interruptions++ == 0) interrupted = Clock::now();
      if (interruptions <= (runner_.has_dispute() ? 1 : 0)) continue;
      if (Clock::now() - interrupted < time_for_last_audits) continue;
      ending_ = Ending::interruption;
      verdict_.reset();
      return false;
    }
    return true;
  }

  [[noreturn]] void refuse_replay() {
    end_audits();  // a wrong device may have misled the sampler
    throw Error(
        "{}: the sampler did not ask for round {} as it is stored, so the run cannot go on; resume "
        "with the version of dicemill and the sampler that began it, which must choose the same "
        "rounds whenever it gets the same results",
        plan_.run_file->path().string(), rounds_);
  }

  RoundResult run_round(const Round& round) {
    RoundRecord record{.budget = budget()};
    if (plan_.run_file != nullptr) record.request = request_of(round);
    if (stored_ && stored_->record.request != record.request) refuse_replay();
    if (round.samples() > samples_left()) end(Ending::budget);
    check_for_end(0);

    if (stored_) record = stored_->record;
    RoundResult result = is_replaying() ? replay(round, stored_->state) : collect(round, record);
    // Only a whole round counts: the samples that finish first are not a fair choice.
    result_.samples += round.samples() * per_item_;
    for (const auto& [device, share] : record.shares) {
      if (share.samples > 0) result_.workers[device] += share.samples;
    }
    ++rounds_;
    if (stored_) load_next_round();
    return result;
  }

  void start(const Round& round, const std::vector<Range>& done, bool is_repeat) {
    if (TimeBook* book = runner_.time_book()) book->begin_round({plan_.index, rounds_}, is_repeat);
    runner_.start(round, done);
  }

  RoundResult replay(const Round& round, RoundState& state) {
    if (!round.wants_values || !state.result.values.empty()) return std::move(state.result);
    // The file leaves out values that are quick to work out again.
    RoundCollector collector(shape_, round);
    RoundRecord uncounted;
    start(round, {}, true);
    while (!collector.is_whole()) {
      check_for_end(0);
      if (const auto delivery = runner_.next(poll_interval)) {
        add(*delivery, round, collector, uncounted);
      }
    }
    for (const auto& [device, share] : uncounted.shares) replayers_[device] = {};
    return collector.take();
  }

  RoundResult collect(const Round& round, RoundRecord& record) {
    RoundCollector collector(shape_, round);
    if (stored_) collector.restore(std::move(stored_->state));
    stored_.reset();
    record.shares.merge(std::exchange(replayers_, {}));
    std::optional<std::uint64_t> saved;
    const auto save = [&] {
      if (plan_.run_file == nullptr || saved == collector.done().size()) return;
      saved = collector.done().size();
      record.is_whole = collector.is_whole();
      record.seconds = own_seconds();
      plan_.run_file->save_round({plan_.index, rounds_}, round, record, collector);
    };
    start(round, collector.done().ranges(), false);
    try {
      while (!collector.is_whole()) {
        if (plan_.run_file != nullptr && plan_.run_file->is_commit_due()) {
          save();
          plan_.run_file->commit();
        }
        check_for_end(collector.done().size());
        if (const auto delivery = runner_.next(poll_interval)) {
          add(*delivery, round, collector, record);
        }
      }
    } catch (const RunOver&) {
      save();
      throw;
    } catch (const WrongDevice&) {
      save();
      throw;
    }
    save();
    return collector.take();
  }

  void add(const Delivery& delivery, const Round& round, RoundCollector& collector,
           RoundRecord& record) {
    Range suspects = delivery.range;
    try {
      const Reply reply = decode_reply(delivery.reply);
      if (const auto& fault = reply.fault) {
        if (fault->item < suspects.begin || fault->item >= suspects.end) {
          throw Error("a device reported a fault in a sample that it was not given");
        }
        suspects = {fault->item, fault->item + 1};
        throw Error("{}", describe_fault(job_.model, round, *fault));
      }
      collector.add(delivery.range, reply);
    } catch (const std::exception& complaint) {
      // The device may be to blame, and not the model.
      runner_.doubt(delivery, suspects, complaint.what());
      while (runner_.has_dispute() && !runner_.settle(poll_interval)) {
        check_for_end(collector.done().size());
      }
      throw;
    }
    Share& share = record.shares[{delivery.worker, delivery.device}];
    share.samples += delivery.range.size() * per_item_;
    share.seconds += delivery.seconds;
  }

  [[noreturn]] void end(Ending ending) {
    if (!ending_) ending_ = ending;
    throw RunOver{};
  }

  [[nodiscard]] Progress progress(std::uint64_t delivered) const {
    const auto budget = static_cast<double>(rule_.budget());
    const auto wanted = standing_.samples_wanted().value_or(budget);
    return {.names = standing_.names(),
            .outputs = standing_.estimates(),
            .samples = result_.samples + delivered * per_item_,
            .seconds = seconds(),
            .expected_samples = std::min(budget, static_cast<double>(result_.samples) + wanted),
            .time_limit = plan_.share_ends && standing_.has_estimate() ? plan_.share_ends
                                                                       : rule_.time_limit(),
            .point = plan_.index,
            .points = count_points(job_.sweep),
            .is_replaying = is_replaying()};
  }

  void check_for_end(std::uint64_t delivered) {
    if (ending_) throw RunOver{};
    const Progress now = progress(delivered);
    runner_.tell_progress(now);
    if (!hooks_.on_progress(now) || runner_.is_cancelled()) end(Ending::interruption);
    if (is_replaying()) return;
    if (now.time_limit && now.seconds >= *now.time_limit) end(Ending::clock);
    if (plan_.run_file != nullptr && !stored_ && rounds_ > 0 && plan_.run_file->is_commit_due()) {
      plan_.run_file->commit();
    }
  }

  [[nodiscard]] Status status_after(Ending ending) const {
    if (verdict_) return *verdict_;
    if (ending == Ending::interruption) return Status::interrupted;
    if (!rule_.has_target() && standing_.has_estimate()) return Status::completed;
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
  Standing standing_;
  Sampler& sampler_;
  RoundRunner& runner_;
  const RunHooks& hooks_;
  const PointPlan& plan_;

  std::uint64_t next_address_ = 0;
  std::size_t rounds_ = 0;
  /// The run file's next round.
  std::optional<StoredRound> stored_;
  double earlier_seconds_ = 0;
  /// Devices that worked out a stored round's values again, and so have touched the next new one.
  std::map<DeviceName, Share> replayers_;
  /// They wait for the next findings.
  std::string method_;
  std::string reason_;
  std::optional<Status> verdict_;
  std::optional<Ending> ending_;
  Result result_;
};

}  // namespace

Result run_point(const Job& job, Sampler& sampler, RoundRunner& runner, const RunHooks& hooks,
                 const PointPlan& plan) {
  return Run(job, sampler, runner, hooks, plan).finish();
}

Result run_job(const Job& job, Sampler& sampler, RoundRunner& runner, const RunHooks& hooks) {
  const DerivedValues derived(job);
  Result result = run_point(job, sampler, runner, hooks, {derived});
  advise(result, with_defaults(job.goal, sampler.ends_by_itself()), {});
  return result;
}

}  // namespace dicemill
