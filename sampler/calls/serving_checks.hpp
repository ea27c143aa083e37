#pragma once

#include <cstdint>
#include <vector>

#include "dicemill/model.hpp"
#include "programs/program_wire.hpp"

namespace dicemill {

/// Decides how much a serving program is probed, and judges what the probes find.
class ServingChecks {
 public:
  /// The model must outlive this.
  explicit ServingChecks(const Model& model) : model_(model), tests_(model.programs.size()) {}

  void begin_point() { served_ = probed_ = seconds_ = 0; }
  /// How many points to probe for each of a round's items.
  [[nodiscard]] double share_for(std::uint64_t items) const;
  /// Throws an InputError once it is clear that the program's points are not independent.
  void add(const ProbeReport& report, std::uint64_t items, double seconds);

 private:
  struct Tests {
    SignTest batches;
    SignTest starts;
  };

  const Model& model_;
  /// For each variant.
  std::vector<Tests> tests_;
  double served_ = 0;
  double probed_ = 0;
  double seconds_ = 0;
};

}  // namespace dicemill
