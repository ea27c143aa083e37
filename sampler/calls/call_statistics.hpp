#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dicemill/model.hpp"
#include "programs/moments.hpp"

namespace dicemill {

/// Where all samples have the same distribution: a box under some proposal, or a single point.
struct Place {
  std::uint64_t key = 0;
  /// Its share of the domain.
  double volume = 1;
};

/// `box` has a start and a width for each axis, or nothing for the whole.
Place place_in(std::string_view proposal, std::span<const double> box);

/// What each of a model's programs gave in each place. It finds programs that disagree, and a
/// called one that ignores its seed.
class CallStatistics {
 public:
  /// The model must outlive this.
  explicit CallStatistics(const Model& model) : model_(model), seeds_(model.programs.size()) {}

  /// Starts afresh for other parameters, or from what `packed` gave before a resume.
  void begin_point(std::string_view packed);
  /// Empty if there is only one program, and so nothing to compare.
  [[nodiscard]] std::string packed() const;

  /// With moments for each output.
  void add(std::size_t variant, const Place& place, std::span<const Moments> moments);
  /// Throws an InputError once it is clear that the program ignores its seed.
  void add_call(std::size_t variant, std::span<const double> box, std::span<const double> outputs);

  /// A warning, if two programs differ by more than chance explains, and by more than what is
  /// negligible for that output.
  [[nodiscard]] std::optional<std::string> disagreement(
      const std::vector<double>& negligible) const;

 private:
  struct Page {
    double volume = 1;
    /// For each program, for each output.
    std::vector<Moments> moments;
  };
  struct SeedEvidence {
    bool has_varied = false;
    std::uint64_t repeats = 0;
  };

  /// One for each output; none if the book is full.
  std::span<Moments> moments_at(std::size_t variant, const Place& place);
  /// `weight` is what the program's numbers were multiplied by.
  void watch_seed(std::size_t variant, std::span<const Moments> before,
                  std::span<const double> outputs, double weight);
  /// How many errors apart they are, with a sign; 0 if chance may explain it.
  [[nodiscard]] double errors_apart(std::size_t one, std::size_t other, std::size_t output,
                                    double negligible) const;

  const Model& model_;
  std::vector<SeedEvidence> seeds_;
  /// By the key of the place.
  std::map<std::uint64_t, Page> pages_;
};

}  // namespace dicemill
