#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/protocol/telemetry.hpp"

namespace dicemill {

/// A farm as Prometheus's text format has it. docs/reference/metrics.md lists the metrics.
class Exposition {
 public:
  Exposition();

  void take(wire::Snapshot snapshot) { farm_ = std::move(snapshot); }
  void take(const wire::Event& happening) { ++events_[happening.event]; }
  /// The broker is out of reach, so nothing is known of the farm.
  void lose_farm() { farm_.reset(); }

  [[nodiscard]] std::string text() const;

 private:
  std::optional<wire::Snapshot> farm_;
  std::map<std::string, std::uint64_t> events_;
};

}  // namespace dicemill
