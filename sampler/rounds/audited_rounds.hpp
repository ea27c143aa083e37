#pragma once

#include <functional>

#include "sampler/rounds/backend.hpp"
#include "sampler/rounds/round_collector.hpp"
#include "sampler/store/records.hpp"

namespace dicemill {

/// The middle layer of a run: it collects a round from the runner, and blames the model for a bad
/// reply only once the audits have cleared the device that sent it.
class AuditedRounds {
 public:
  /// The model must outlive this.
  AuditedRounds(const Model& model, Backend backend)
      : model_(model), backend_(std::move(backend)) {}

  /// Adds what the collector lacks, and who computed it to `shares`. Throws an Error if the model
  /// fails, and a WrongDevice if a device does.
  void evaluate(const Round& round, RoundUse use, RoundCollector& collector, Shares& shares,
                const Poll& poll);

  /// Waits for the last audits, and asks `goes_on` meanwhile. Returns false if the user will not
  /// wait for them.
  bool settle(bool was_interrupted, const std::function<bool()>& goes_on);

 private:
  void add(const Delivery& delivery, const Round& round, RoundCollector& collector,
           const Poll& poll);

  const Model& model_;
  Backend backend_;
};

}  // namespace dicemill
