#include "programs/runners/points_answer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"

namespace dicemill {
namespace {

constexpr std::int64_t no_failed_point = -1;
constexpr std::size_t longest_failure = 64U << 10U;

struct SentTally {
  double point;
  double histogram;
  std::array<double, limits::histogram_axes> position;
  double weight;
};

bool is_index(double number, std::size_t count) {
  return number >= 0 && number < static_cast<double>(count);
}

/// The slot after a histogram's bins takes all that falls outside.
Tally binned(const SentTally& sent, const ServedHistogram& histogram) {
  Tally tally{static_cast<std::size_t>(sent.point), histogram.first_slot, sent.weight};
  std::size_t bin = 0;
  std::size_t bins = 1;
  bool is_inside = true;
  for (std::size_t axis = 0; axis < histogram.edges.size(); ++axis) {
    const std::vector<double>& edges = histogram.edges[axis];
    const double at = sent.position.at(axis);
    if (std::isnan(at)) tally.weight = at;
    is_inside = is_inside && at >= edges.front() && at < edges.back();
    const auto above = std::upper_bound(edges.begin(), edges.end(), at);
    bin = bin * (edges.size() - 1) + static_cast<std::size_t>(above - edges.begin() - 1);
    bins *= edges.size() - 1;
  }
  tally.slot += is_inside ? bin : bins;
  return tally;
}

std::vector<Tally> read_tallies(std::string_view bytes, std::size_t points,
                                const std::vector<ServedHistogram>& histograms) {
  if (bytes.size() % sizeof(SentTally) != 0) throw Error("answered with a part of a tally");
  std::vector<Tally> tallies;
  for (SentTally sent{}; !bytes.empty(); bytes.remove_prefix(sizeof sent)) {
    std::memcpy(&sent, bytes.data(), sizeof sent);
    if (!is_index(sent.point, points) || !is_index(sent.histogram, histograms.size()))
      throw Error("tallied for a point or in a histogram that it was not given");
    tallies.push_back(binned(sent, histograms[static_cast<std::size_t>(sent.histogram)]));
  }
  std::sort(tallies.begin(), tallies.end(),
            [](const Tally& one, const Tally& other) { return one.sample < other.sample; });
  return tallies;
}

}  // namespace

std::vector<ServedHistogram> served_histograms(const Model& model) {
  const Layout layout(model);
  std::vector<ServedHistogram> served;
  for (std::size_t i = 0; i < model.histograms.size(); ++i)
    served.push_back({model.histograms[i].name, model.histograms[i].edges, layout.first_slots[i]});
  return served;
}

PointsAnswer part_of(const PointsAnswer& whole, Range points, std::size_t outputs) {
  const auto values =
      std::span(whole.values).subspan(points.begin * outputs, points.size() * outputs);
  PointsAnswer part{{values.begin(), values.end()}};
  for (const Tally& tally : whole.tallies) {
    if (tally.sample >= points.begin && tally.sample < points.end)
      part.tallies.push_back({tally.sample - points.begin, tally.slot, tally.weight});
  }
  return part;
}

PointsAnswer read_plain_answer(std::string_view bytes, std::size_t values) {
  if (bytes.size() != values * sizeof(double)) {
    throw Error("answered with {} bytes in place of {}: 8 for each output of each point",
                bytes.size(), values * sizeof(double));
  }
  PointsAnswer answer{std::vector<double>(values)};
  std::memcpy(answer.values.data(), bytes.data(), bytes.size());
  return answer;
}

PointsAnswer read_reporting_answer(std::string_view bytes, std::size_t count, std::size_t outputs,
                                   const std::vector<ServedHistogram>& histograms) {
  std::int64_t failed = 0;
  if (bytes.size() < sizeof failed) throw Error("answered with fewer than 8 bytes");
  std::memcpy(&failed, bytes.data(), sizeof failed);
  bytes.remove_prefix(sizeof failed);
  if (failed != no_failed_point) {
    const auto point = static_cast<std::size_t>(failed);
    if (point >= count) throw Error("failed at a point that it was not given");
    return {.failed_point = point, .failure = std::string(bytes.substr(0, longest_failure))};
  }
  const std::size_t size = count * outputs * sizeof(double);
  PointsAnswer answer = read_plain_answer(bytes.substr(0, size), count * outputs);
  answer.tallies = read_tallies(bytes.substr(size), count, histograms);
  return answer;
}

}  // namespace dicemill
