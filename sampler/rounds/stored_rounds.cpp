#include "sampler/rounds/stored_rounds.hpp"

#include <utility>

#include "common/base/limits.hpp"
#include "kernels/layout.hpp"

namespace dicemill {

StoredRounds::StoredRounds(const Model& model, AuditedRounds& below, const Backend& backend,
                           RunFile* file, std::size_t point, const Epoch& epoch,
                           std::size_t side_by_side)
    : shape_(Layout(model).shape),
      below_(below),
      programs_(backend.programs),
      file_(file),
      key_{point, epoch.first_round},
      first_round_(epoch.first_round),
      workers_(epoch.earlier.workers),
      earlier_seconds_(epoch.earlier.seconds),
      share_of_time_(1 / static_cast<double>(side_by_side)) {
  load_next();
  if (programs_ == nullptr) return;
  programs_->begin_point(file_ != nullptr ? file_->load_comparisons(point) : "");
}

void StoredRounds::load_next() {
  next_.reset();
  if (file_ != nullptr) next_ = file_->load_round(key_);
  if (next_) earlier_seconds_ = next_->record.seconds;
}

void StoredRounds::check_request(const Round& round) const {
  if (next_ && next_->record.request != request_of(round)) throw ReplayMismatch{key_.round};
}

void StoredRounds::check_used_up() const {
  if (next_) throw ReplayMismatch{key_.round};
}

std::optional<std::uint64_t> StoredRounds::stored_budget() const {
  return next_ ? std::optional(next_->record.budget) : std::nullopt;
}

double StoredRounds::seconds() const {
  return earlier_seconds_ + share_of_time_ * in_seconds(Clock::now() - start_);
}

RoundResult StoredRounds::evaluate(const Round& round, std::uint64_t budget, const Poll& poll) {
  RoundRecord record{.budget = budget};
  if (next_) {
    record = next_->record;
  } else if (file_ != nullptr) {
    record.request = request_of(round);
  }
  RoundResult result =
      next_ && record.is_whole ? replay(round, next_->state, poll) : compute(round, record, poll);
  for (const auto& [device, share] : record.shares) {
    if (share.samples > 0) workers_[device] += share.samples;
  }
  ++key_.round;
  if (next_) load_next();
  return result;
}

RoundResult StoredRounds::replay(const Round& round, RoundState& state, const Poll& poll) {
  if (!round.wants_values || !state.result.values.empty()) return std::move(state.result);
  // The file leaves out values that are quick to work out again.
  RoundCollector collector(shape_, round);
  Shares uncounted;
  below_.evaluate(round, {key_, true}, collector, uncounted, [&](std::uint64_t) { poll(0); });
  for (const auto& [device, share] : uncounted) replayers_[device] = {};
  return collector.take();
}

RoundResult StoredRounds::compute(const Round& round, RoundRecord& record, const Poll& poll) {
  RoundCollector collector(shape_, round);
  if (next_) collector.restore(std::move(next_->state));
  next_.reset();
  record.shares.merge(std::exchange(replayers_, {}));
  std::optional<std::uint64_t> saved;
  const auto save = [&] {
    if (file_ == nullptr || saved == collector.done().size()) return;
    saved = collector.done().size();
    record.is_whole = collector.is_whole();
    // A report shows a few raw values, and cannot compute them.
    record.is_repeatable = programs_ == nullptr &&
                           !(round.wants_raw_values && round.samples() <= limits::kept_samples);
    record.seconds = seconds();
    file_->save_round(key_, round, record, collector);
  };
  try {
    below_.evaluate(round, {key_}, collector, record.shares, [&](std::uint64_t delivered) {
      if (file_ != nullptr && file_->is_commit_due()) {
        save();
        commit();
      }
      poll(delivered);
    });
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

void StoredRounds::save_estimates(const std::vector<std::string>& names,
                                  const std::vector<OutputEstimate>& estimates) {
  if (file_ == nullptr || key_.round == first_round_) return;
  file_->save_estimates({key_.point, key_.round - 1}, names, estimates);
}

void StoredRounds::save_result(const Result& result) {
  if (file_ == nullptr || is_replaying()) return;
  save_comparisons();
  file_->save_result(key_.point, result);
}

void StoredRounds::save_comparisons() {
  if (programs_ != nullptr) file_->save_comparisons(key_.point, programs_->comparisons());
}

void StoredRounds::commit() {
  save_comparisons();
  file_->commit();
}

void StoredRounds::commit_if_due() {
  if (file_ != nullptr && !next_ && key_.round > first_round_ && file_->is_commit_due()) commit();
}

}  // namespace dicemill
