#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "dicemill/model.hpp"

namespace dicemill {

/// What each of a model's programs gave in each box. It finds a program that ignores its seed, and
/// programs that disagree.
class CallBook {
 public:
  /// The model must outlive this.
  explicit CallBook(const Model& model) : model_(model), seeds_(model.programs.size()) {}

  /// `box` has a start and a width for each axis, or nothing for the whole. Throws an InputError
  /// once it is clear that the program ignores its seed.
  void add(std::size_t variant, std::span<const double> box, std::span<const double> outputs);

  /// Returns a warning for each two programs that disagree, and starts afresh for other parameters.
  std::vector<std::string> end_point();

  /// Of one program's values of one output in one box.
  struct Moments {
    double count = 0;
    double mean = 0;
    /// Of the distances from the mean.
    double squares = 0;
  };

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

  /// `weight` is what the program's numbers were multiplied by.
  void watch_seed(std::size_t variant, std::span<const Moments> before,
                  std::span<const double> outputs, double weight);
  /// How many errors apart they are, with a sign; 0 if chance may explain it.
  [[nodiscard]] double disagreement(std::size_t one, std::size_t other, std::size_t output) const;
  [[nodiscard]] std::string name_program(std::size_t variant) const;

  const Model& model_;
  std::vector<SeedEvidence> seeds_;
  /// By the hash of the box.
  std::map<std::size_t, Page> pages_;
};

}  // namespace dicemill
