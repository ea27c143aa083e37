#pragma once

#include <set>

#include "sampler/methods/clusters.hpp"
#include "sampler/methods/trainer.hpp"

namespace dicemill {

/// Gaussians that gather on several peaks, along ridges in any direction, or at a rare event.
class MixtureTrainer final : public Trainer {
 public:
  explicit MixtureTrainer(const Search& search);

  [[nodiscard]] std::string name() const override { return "mixture"; }
  /// Without correlations it can do little that a map cannot.
  [[nodiscard]] std::uint64_t budget_share() const override {
    return own_space_.band() < own_space_.axes() ? 4 : 16;
  }
  [[nodiscard]] bool is_slow() const override { return true; }
  void train(Session& session, std::uint64_t budget) override;
  [[nodiscard]] std::optional<Round> proposal() const override;
  [[nodiscard]] std::vector<double> log_densities(const PointBlocks& values) const override;

  [[nodiscard]] Coverage coverage(std::size_t outputs) const override;
  [[nodiscard]] std::vector<Lead> heavy_samples() const override;
  void take_in_peaks() override;

 private:
  /// Clusters in one space. Peaks and ridges are Gaussian in the model's own coordinates, and rare
  /// events and singular corners along normal links, so both are fitted and the better is used.
  struct Fit {
    const ClusterSpace* space = nullptr;
    std::vector<Cluster> clusters;
    /// How unlikely it made the last training batch, before it had seen it.
    double surprise = 0;
    /// Of the clusters that were added from outside: since the last training batch, and before it.
    std::set<std::vector<double>> added_centres, tried_centres;
  };

  bool step(Session& session, std::uint64_t samples);
  void learn(const PointBlocks& points, bool is_near);
  /// One only, if the two are the same.
  [[nodiscard]] std::vector<const ClusterSpace*> spaces() const;
  void recall();
  void add_missing(Fit& fit, const std::vector<Cluster>& clusters) const;
  [[nodiscard]] std::vector<Cluster> clusters_at_peaks(const ClusterSpace& space) const;
  void check_failures(Session& session) const;
  [[nodiscard]] Round round_of(const Fit& fit, double even_share) const;

  ClusterSpace normal_space_, own_space_;
  /// The better first; empty until a sample has been other than zero.
  std::vector<Fit> fits_;
  /// What the last training ended with.
  std::optional<Fit> earlier_;
};

}  // namespace dicemill
