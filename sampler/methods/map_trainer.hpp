#pragma once

#include "sampler/methods/axis_map.hpp"
#include "sampler/methods/trainer.hpp"

namespace dicemill {

/// VEGAS: a map for each axis, as if the model were a product of one factor for each.
class MapTrainer final : public Trainer {
 public:
  explicit MapTrainer(const Search& search);

  [[nodiscard]] std::string name() const override { return "vegas"; }
  /// A map starts from uniform samples, and learns nothing if those are all zero.
  [[nodiscard]] std::uint64_t budget_share() const override {
    return search().is_seen_uniformly() ? 16 : 1;
  }
  void train(Session& session, std::uint64_t budget) override;
  [[nodiscard]] std::optional<Round> proposal() const override;
  [[nodiscard]] std::vector<double> log_densities(const PointBlocks& values) const override;
  [[nodiscard]] std::optional<PointBlocks> unmapped(const PointBlocks& values) const override;

 private:
  bool step(Session& session, std::uint64_t samples);

  std::size_t bins_;
  std::vector<AxisMap> axes_;
};

}  // namespace dicemill
