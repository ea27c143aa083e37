#pragma once

#include <functional>
#include <map>

#include "programs/program_wire.hpp"
#include "sampler/calls/call_statistics.hpp"
#include "sampler/calls/seed_checks.hpp"
#include "sampler/calls/serving_checks.hpp"
#include "sampler/rounds/backend.hpp"

namespace dicemill {

/// Hands what a user's programs give to the checks on them, and runs the probes that those ask for.
class ProgramChecker final : public ProgramChecks {
 public:
  /// The model and the runner must outlive this. The runner is to send `request_for` each round
  /// with it, and to add each result.
  ProgramChecker(const Model& model, RoundSource& runner)
      : model_(model), runner_(runner), book_(model), seeds_(model), serving_(model) {}

  /// The round must live until all of it is added. The probes after it count towards its `use`.
  ProbeRequest request_for(const Round& round, RoundUse use);
  [[nodiscard]] bool is_probing() const { return !probe_seeds_.empty(); }

  // These throw an InputError once it is clear that a program's results are not independent.
  void add_call(std::size_t variant, const StrandPiece& call, std::span<const double> outputs);
  void add_served(const ProbeReport& report, std::uint64_t items, double seconds);

  void begin_point(std::string_view comparisons) override;
  void check_round(const Round& round, const Poll& poll) override;
  [[nodiscard]] std::optional<std::string> disagreement(
      const std::vector<double>& negligible) const override {
    return book_.disagreement(negligible);
  }
  [[nodiscard]] std::string comparisons() const override { return book_.packed(); }

 private:
  [[nodiscard]] std::span<const double> box_at(std::uint64_t index) const;
  std::vector<std::optional<SeededCall>> probe(const Round& like,
                                               const std::vector<std::uint32_t>& seeds,
                                               const Poll& poll);

  const Model& model_;
  RoundSource& runner_;
  RoundUse use_;
  CallStatistics book_;
  SeedChecks seeds_;
  ServingChecks serving_;

  const Round* round_ = nullptr;
  /// Of the way that the round places its points within a box.
  std::string proposal_;
  /// Those of the round so far, by item.
  std::map<std::uint64_t, SeededCall> calls_;
  Round probe_round_;
  std::vector<std::uint32_t> probe_seeds_;
};

}  // namespace dicemill
