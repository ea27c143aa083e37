#pragma once

#include "sampler/methods/clusters.hpp"
#include "sampler/methods/trainer.hpp"

namespace dicemill {

/// Gaussians that gather on several peaks, along ridges in any direction, or at a rare event.
class MixtureTrainer final : public Trainer {
 public:
  explicit MixtureTrainer(std::size_t axes) : space_(axes) {}

  [[nodiscard]] std::string name() const override { return "mixture"; }
  void train(Session& session, std::uint64_t budget) override;
  [[nodiscard]] std::optional<Round> proposal() const override;
  [[nodiscard]] std::vector<double> weights_at(const PointBlocks& points) const override;

 private:
  bool step(Session& session, std::uint64_t samples);
  [[nodiscard]] Round round_of(const std::vector<Cluster>& clusters) const;

  ClusterSpace space_;
  std::vector<Cluster> clusters_;
  /// Lessons in a row in which every sample was zero.
  int blanks_ = 0;
};

}  // namespace dicemill
