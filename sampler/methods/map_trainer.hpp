#pragma once

#include "sampler/methods/axis_map.hpp"
#include "sampler/methods/trainer.hpp"

namespace dicemill {

/// VEGAS: a map for each axis, as if the model were a product of one factor for each.
class MapTrainer final : public Trainer {
 public:
  explicit MapTrainer(std::size_t axes);

  [[nodiscard]] std::string name() const override { return "vegas"; }
  void train(Session& session, std::uint64_t budget) override;
  [[nodiscard]] std::optional<Round> proposal() const override;
  [[nodiscard]] std::vector<double> weights_at(const PointBlocks& points) const override;

 private:
  bool step(Session& session, std::uint64_t samples);

  std::size_t bins_;
  std::vector<AxisMap> axes_;
};

}  // namespace dicemill
