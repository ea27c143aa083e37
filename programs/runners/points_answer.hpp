#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/host_model.hpp"

// What a serving program answers to a batch of points, as docs/guide/serve.md has it.

namespace dicemill {

struct ServedHistogram {
  std::string name;
  std::vector<std::vector<double>> edges;
  std::size_t first_slot = 0;
};

std::vector<ServedHistogram> served_histograms(const Model& model);

struct PointsAnswer {
  /// Point after point, its outputs, unweighted.
  std::vector<double> values;
  /// In the order of their points.
  std::vector<Tally> tallies = {};
  /// If there is one, the rest is empty.
  std::optional<std::size_t> failed_point = {};
  std::string failure = {};
};

/// What an answer with no failed point holds for some of its points.
PointsAnswer part_of(const PointsAnswer& whole, Range points, std::size_t outputs);

// If the bytes do not fit the request, these throw an Error that says what the program did.
PointsAnswer read_plain_answer(std::string_view bytes, std::size_t values);
PointsAnswer read_reporting_answer(std::string_view bytes, std::size_t count, std::size_t outputs,
                                   const std::vector<ServedHistogram>& histograms);

}  // namespace dicemill
