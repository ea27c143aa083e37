#include "sampler/job/sections/histograms.hpp"

#include <algorithm>
#include <functional>
#include <span>

#include "common/base/limits.hpp"
#include "sampler/job/keys.hpp"
#include "sampler/job/sections/bounds.hpp"
#include "sampler/job/sections/edges.hpp"

namespace dicemill {
namespace {

using Kind = Setting::Kind;
using Edges = std::vector<double>;

constexpr std::string_view histogram_example =
    "{ range = [0, 2], bins = 20 } or { edges = [0, 1, 10] }";

// A list of lists has one for each axis; a plain list is the only axis.
std::span<const Setting> axes_of(const Setting& list) {
  list.expect(Kind::list, "[0, 2], or [[0, 2], [-1, 1]] for two axes");
  if (list.items.empty() || list.items.front().kind != Kind::list) return {&list, 1};
  if (list.items.size() > limits::histogram_axes) {
    list.fail("has {} axes, past the limit of {}; use several histograms", list.items.size(),
              limits::histogram_axes);
  }
  return list.items;
}

// A list has a value for each axis; a single value serves them all.
const Setting& for_axis(const Setting& values, std::size_t axis, std::size_t axes) {
  if (values.kind != Kind::list) return values;
  if (values.items.size() != axes) {
    values.fail("is {}, but the histogram has {} {}; give one value per axis", values.shown(), axes,
                axes == 1 ? "axis" : "axes");
  }
  return values.items[axis];
}

bool is_logarithmic(const Setting& entry, std::size_t axis, std::size_t axes) {
  const Setting* scale = entry.find("scale");
  return scale != nullptr && for_axis(*scale, axis, axes).one_of({"linear", "log"}) == "log";
}

Edges read_listed_edges(const Setting& list) {
  list.expect(Kind::list, "[0, 1, 10]");
  if (list.items.size() < 2) list.fail("needs at least two edges; write it like [0, 1, 10]");
  Edges edges;
  for (const auto& item : list.items) {
    const double edge = item.number();
    if (!edges.empty() && edge <= edges.back()) {
      item.fail("is {}, after {}; edges must rise strictly, so sort them and drop repeats", edge,
                edges.back());
    }
    edges.push_back(edge);
  }
  return edges;
}

Edges divide_range(const Setting& pair, std::size_t bins, bool logarithmic) {
  const Bounds range = read_range(pair);
  if (logarithmic && range.low <= 0) {
    pair.fail("starts at {}, which a log scale cannot; start above 0", range.low);
  }
  Edges edges = logarithmic ? log_edges(range, bins) : linear_edges(range, bins);
  if (std::adjacent_find(edges.begin(), edges.end(), std::greater_equal<>()) != edges.end()) {
    pair.fail("is too narrow for {} distinct bins; widen it, or use fewer bins", bins);
  }
  return edges;
}

Histogram read_histogram(const Setting& entry, std::size_t bins_left) {
  entry.expect(Kind::table, histogram_example);
  check_keys(entry, {"range", "bins", "edges", "scale"});
  const Setting* listed = entry.find("edges");
  if (listed != nullptr && (entry.find("range") != nullptr || entry.find("bins") != nullptr)) {
    entry.fail("has edges beside a range or bins; keep either edges, or range and bins");
  }

  // Called before an axis is built, so that a huge one is refused at no cost.
  const auto claim = [&](std::uint64_t bins) {
    if (bins > bins_left) {
      entry.fail("takes the histograms past the limit of {} bins in all; use fewer bins",
                 limits::histogram_bins);
    }
    bins_left /= bins;
  };

  Histogram histogram{.name = c_name(entry.key, entry)};
  const auto axes = axes_of(listed != nullptr ? *listed : entry.at("range", histogram_example));
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const bool logarithmic = is_logarithmic(entry, axis, axes.size());
    if (listed != nullptr) {
      histogram.edges.push_back(read_listed_edges(axes[axis]));
      claim(histogram.edges.back().size() - 1);
    } else {
      const Setting& bins = for_axis(entry.at("bins", histogram_example), axis, axes.size());
      if (bins.count() == 0) bins.fail("must be positive, not 0; ask for at least one bin");
      claim(bins.count());
      histogram.edges.push_back(divide_range(axes[axis], bins.count(), logarithmic));
    }
  }
  return histogram;
}

}  // namespace

std::vector<Histogram> read_histograms(const std::vector<Setting>& entries) {
  std::vector<Histogram> histograms;
  std::size_t bins_left = limits::histogram_bins;
  for (const auto& entry : entries) {
    histograms.push_back(read_histogram(entry, bins_left));
    bins_left -= histograms.back().bins();
  }
  return histograms;
}

}  // namespace dicemill
