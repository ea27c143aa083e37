#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sampler/estimates/kernel_fit.hpp"
#include "sampler/estimates/replicates.hpp"

namespace dicemill {

/// Polynomials that follow the outputs of a measurement on uniform points. Their means are known,
/// so only what they leave needs measuring. No replicate's polynomials are fitted to its own
/// samples, and so a poor fit cannot bias the result.
class ControlVariates {
 public:
  /// Whether a model has few enough outputs and axes.
  static bool suit(const Shape& shape);

  /// `proposal` has the run's seed.
  ControlVariates(const Model& model, std::size_t outputs, Round proposal,
                  std::vector<std::uint64_t> first_addresses);

  /// How many more samples should come singly, to be learnt from.
  [[nodiscard]] std::size_t samples_wanted() const;
  /// The result of a strand of one sample, which need not belong to a replicate. Past those that
  /// are wanted, it is ignored.
  void learn(std::optional<std::size_t> replicate, std::uint64_t address,
             const StrandResult& result);
  /// Fits anew, if it has all that it wants, or more than this many times the last fit's samples.
  void fit(double growth);

  /// About what a sample that is unlike all so far may leave of an output, after `controls`.
  [[nodiscard]] double surprise(std::size_t output) const;
  /// The polynomials' means over each part, as Replicates::findings takes them. Empty if there are
  /// none.
  std::vector<double> controls(const Replicates& replicates);

 private:
  struct Learnt {
    std::optional<std::size_t> replicate;
    std::uint64_t address = 0;
    std::vector<double> outputs;
  };

  /// An output's values from their mean, in units of their spread.
  std::vector<double> standardised(std::size_t output);
  void extend_values(std::size_t replicate, std::uint64_t length);

  std::vector<Axis> axes_;
  Round proposal_;
  std::vector<std::uint64_t> first_addresses_;
  std::vector<Learnt> learnt_;
  std::size_t fitted_samples_ = 0;
  std::vector<double> spreads_;
  /// [fold][output]. The replicates are dealt into folds, each of which learns from all the others.
  std::vector<std::vector<std::optional<KernelFit>>> fits_;
  /// [replicate][output][sample]: the polynomials' values so far.
  std::vector<std::vector<std::vector<double>>> values_;
};

}  // namespace dicemill
