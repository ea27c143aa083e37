#include "programs/runners/server_probe.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/clock.hpp"

namespace dicemill {
namespace {

/// Threads, vector lanes and single precision may change this much of a value with its place.
constexpr double rounding_by_place = 1e-4;
/// A test of two starts gets this many points, as far as a batch of them takes only so long.
constexpr double points_for_starts = 64;
constexpr double seconds_for_starts = 10;

/// A win for each point whose outputs are nearer to `first` in `second` than in `control`, and a
/// loss for each where it is the other way round.
SignTest compare_distances(const std::vector<double>& first, const std::vector<double>& second,
                           const std::vector<double>& control, std::size_t outputs) {
  const std::size_t points = first.size() / outputs;
  std::vector<double> typical(outputs);
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (std::isfinite(first[i])) typical[i % outputs] += std::fabs(first[i]);
  }
  SignTest test;
  for (std::size_t point = 0; point < points; ++point) {
    int lead = 0;
    for (std::size_t output = 0; output < outputs; ++output) {
      const std::size_t i = point * outputs + output;
      const double nearer_by = std::fabs(control[i] - first[i]) - std::fabs(second[i] - first[i]);
      const double size = std::fabs(first[i]) + typical[output] / static_cast<double>(points);
      if (std::fabs(nearer_by) > rounding_by_place * size) lead += nearer_by > 0 ? 1 : -1;
    }
    if (lead != 0) ++(lead > 0 ? test.wins : test.losses);
  }
  return test;
}

bool differ_beyond_rounding(const std::vector<double>& one, const std::vector<double>& other,
                            std::size_t outputs) {
  return compare_distances(one, one, other, outputs).wins > 0;
}

}  // namespace

ServerProbe::Batch ServerProbe::batch_of(const std::vector<double>& coordinates,
                                         std::uint64_t first, std::size_t count) {
  Batch batch;
  for (std::size_t i = 0; i < count * shape_.axes; ++i) {
    batch.coordinates.push_back(coordinates[(first * shape_.axes + i) % coordinates.size()]);
  }
  for (std::size_t i = 0; i < count; ++i) batch.seeds.push_back(random_() >> 1U);
  return batch;
}

std::vector<double> ServerProbe::ask_moved(const Batch& batch) {
  std::vector<double> values = ask(batch_of(batch.coordinates, 1, batch.seeds.size()));
  std::rotate(values.begin(), values.end() - static_cast<std::ptrdiff_t>(shape_.outputs),
              values.end());
  return values;
}

void ServerProbe::test_independence(const std::vector<double>& coordinates, std::size_t count,
                                    ProbeReport& report) {
  const Batch batch = batch_of(coordinates, 0, count);
  const TimePoint start = Clock::now();
  const std::vector<double> first = ask(batch);
  const double seconds_per_point = in_seconds(Clock::now() - start) / static_cast<double>(count);
  const std::vector<double> second = ask(batch_of(coordinates, 0, count));
  report.batches = compare_distances(first, second, ask_moved(batch), shape_.outputs);

  // Starting anew may be slow, so it is done once, and only to a program that has shown a generator
  // of its own: the same seeds give it other values.
  if (knows_generator_ || !differ_beyond_rounding(first, second, shape_.outputs)) return;
  knows_generator_ = true;
  if (!differ_beyond_rounding(first, ask(batch), shape_.outputs)) return;
  const double affordable = std::min(points_for_starts, seconds_for_starts / seconds_per_point);
  report.starts = test_starts(coordinates, std::max(count, static_cast<std::size_t>(affordable)));
}

SignTest ServerProbe::test_starts(const std::vector<double>& coordinates, std::size_t count) {
  const Batch batch = batch_of(coordinates, 0, count);
  restart_();
  const std::vector<double> first = ask(batch);
  restart_();
  const std::vector<double> second = ask(batch_of(coordinates, 0, count));
  return compare_distances(first, second, ask_moved(batch), shape_.outputs);
}

MomentsByPlace ServerProbe::measure(const std::vector<double>& coordinates,
                                    const std::vector<double>& weights, std::uint64_t first,
                                    std::size_t count) {
  MomentsByPlace places;
  if (weights.empty()) return places;
  const std::vector<double> values = ask(batch_of(coordinates, first % weights.size(), count));
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t point = (first + i) % weights.size();
    add_sample(places[point], std::span(values).subspan(i * shape_.outputs, shape_.outputs),
               weights[point]);
  }
  return places;
}

}  // namespace dicemill
