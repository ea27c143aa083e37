#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "dicemill/result.hpp"

// A run's samples and histograms, for plotting and for other programs.

namespace dicemill {

struct Samples {
  /// The coordinates, inputs and outputs, and last "weight". A name that would occur twice starts
  /// with "in." or "out.".
  std::vector<std::string> columns;
  /// Row after row.
  std::vector<double> cells;

  [[nodiscard]] std::size_t rows() const {
    return cells.empty() ? 0 : cells.size() / columns.size();
  }
};

struct SampleRequest {
  std::uint64_t count = 10'000;
  /// Empty for weighted samples: over all of them, the mean of weight × output estimates that
  /// output. Otherwise the output in proportion to which equally likely events are drawn.
  std::string unweighted = {};
  /// Of the sweep.
  std::size_t point = 0;
  /// Called often. Returning false ends the work with an error.
  std::function<bool()> keep_going = [] { return true; };
};

/// Random points from a model's bounds and inputs, as a program that serves gets them: point after
/// point, its coordinates and then its inputs. They are the same at each call.
std::vector<double> example_points(const Model& model, std::size_t count);

/// For each histogram, writes NAME.npy, NAME.error.npy and NAME.edges0.npy, ... into the folder,
/// which is made if it is missing. A sweep's points are the first axis.
void write_histograms(const std::filesystem::path& folder, const JobResult& all);

}  // namespace dicemill
