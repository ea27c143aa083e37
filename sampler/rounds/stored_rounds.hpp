#pragma once

#include <optional>

#include "common/base/clock.hpp"
#include "sampler/rounds/audited_rounds.hpp"
#include "sampler/store/run_file.hpp"

namespace dicemill {

/// Unwinds a sampler that does not ask for a round as it is stored. It is no std::exception, so
/// that a sampler's own handlers let it pass.
struct ReplayMismatch {
  std::size_t round = 0;
};

/// The top layer of a run: it answers an epoch's rounds from the run file while they last, and then
/// has them computed and adds them to it. With no run file it only passes them on.
class StoredRounds {
 public:
  /// The model, the layer below and the file, which may be null, must outlive this.
  StoredRounds(const Model& model, AuditedRounds& below, const Backend& backend, RunFile* file,
               std::size_t point, const Epoch& epoch, std::size_t side_by_side);

  /// Throws a ReplayMismatch if the file's next round is another.
  void check_request(const Round& round) const;
  /// Throws a ReplayMismatch if the file has more rounds.
  void check_used_up() const;

  /// `budget` is the one that the round was chosen under. If RunOver or a WrongDevice is thrown,
  /// what came in before is saved.
  RoundResult evaluate(const Round& round, std::uint64_t budget, const Poll& poll);

  /// The next round will come from the file.
  [[nodiscard]] bool is_replaying() const { return next_ && next_->record.is_whole; }
  /// The budget that the file's next round was chosen under, if it has one.
  [[nodiscard]] std::optional<std::uint64_t> stored_budget() const;
  /// Who computed the whole rounds so far.
  [[nodiscard]] const SamplesByDevice& workers() const { return workers_; }
  /// How long the point has run, before a resume too.
  [[nodiscard]] double seconds() const;

  void save_estimates(const std::vector<std::string>& names,
                      const std::vector<OutputEstimate>& estimates);
  /// Does nothing before the replay has ended.
  void save_result(const Result& result);
  void commit_if_due();

 private:
  void load_next();
  void save_comparisons();
  void commit();
  RoundResult replay(const Round& round, RoundState& state, const Poll& poll);
  RoundResult compute(const Round& round, RoundRecord& record, const Poll& poll);

  Shape shape_;
  AuditedRounds& below_;
  ProgramChecks* programs_;
  RunFile* file_;
  /// Of the next round.
  RoundKey key_;
  std::size_t first_round_;
  std::optional<StoredRound> next_;
  SamplesByDevice workers_;
  /// Devices that worked out a stored round's values again, and so have touched the next new one.
  Shares replayers_;
  TimePoint start_ = Clock::now();
  double earlier_seconds_;
  double share_of_time_;
};

}  // namespace dicemill
