#include "sampler/methods/regions/partition.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace dicemill::regions {
namespace {

/// A box is split once its share comes to this many replicates.
constexpr double replicates_to_split = 3;
/// Two replicates are every box's due. The rest must be free to follow the variance.
constexpr std::uint64_t fewest_replicates_per_box = 3;
/// A half starts with its parent's variance, which counts for this much of the parent's last visit.
constexpr double inherited_evidence = 1.0 / 8;
/// With no evidence the widest side is split, and one along which nothing has ever changed counts
/// as this much narrower. It cannot be left out: a symmetric peak's halves are equal.
constexpr double idle_axis_weight = 0.6;
/// How much of its neighbour's need a box is suspected of, and how many samples in a volume like
/// the neighbour's begin to clear it.
constexpr double neighbours_part = 0.2;
constexpr double samples_to_find = 30;
/// Exploring leaves room for the splits that a round makes itself.
constexpr std::uint64_t calls_per_explored_box = 8;
/// In squared steps between its halves. An even slope has a third, and a peak in a corner far more.
constexpr double variance_per_step = 3;
/// A thinner box holds too few doubles.
constexpr double thinnest = 0x1p-40;

/// Hands out a total in whole portions, carrying what rounding leaves to the next taker.
class Apportioner {
 public:
  explicit Apportioner(std::uint64_t total) : total_(total) {}

  std::uint64_t portions(double share, std::uint64_t portion) {
    shared_ += share;
    const auto due = static_cast<std::uint64_t>(std::round(shared_ * static_cast<double>(total_)));
    const std::uint64_t count = (std::min(due, total_) - dealt_) / portion;
    dealt_ += count * portion;
    return count;
  }

 private:
  std::uint64_t total_;
  std::uint64_t dealt_ = 0;
  double shared_ = 0;
};

}  // namespace

double Partition::Side::gain() const {
  const double noise = 3 * std::sqrt(2 * probes);
  return excess > noise ? (excess - noise) / (excess - noise + samples) : 0;
}

Partition::Partition(const Shape& shape, double depth)
    : depth_(depth),
      boxes_{
          {.sides = std::vector<Side>(shape.axes), .variances = std::vector<Quad>(shape.outputs)}},
      total_spreads_(shape.outputs),
      matters_(shape.axes) {}

bool Partition::Box::touches(const Box& other) const {
  return std::equal(sides.begin(), sides.end(), other.sides.begin(),
                    [](const Side& a, const Side& b) {
                      return a.start <= b.start + b.width && b.start <= a.start + a.width;
                    });
}

// A peak does not stop at a box's face. So a box is taken to hold part of what its neighbours do,
// until it has had enough samples to have found that.
std::vector<double> Partition::with_neighbours(const std::vector<double>& needs) const {
  std::vector<double> raised = needs;
  for (std::size_t i = 0; i < boxes_.size(); ++i) {
    for (std::size_t j = 0; j < boxes_.size(); ++j) {
      const double ratio = std::max(boxes_[i].volume / boxes_[j].volume, 1.0);
      const double scale = std::min(boxes_[i].volume / boxes_[j].volume, 1.0);
      const double doubt = 1 / (1 + boxes_[i].evidence * depth_ / ratio / samples_to_find);
      const double need = neighbours_part * needs[j] * scale * std::sqrt(ratio * doubt);
      if (need > raised[i] && boxes_[i].touches(boxes_[j])) raised[i] = need;
    }
  }
  return raised;
}

// Neyman's allocation, by volume times standard deviation. Each output is measured against its own
// total, so all have an equal say whatever their units.
std::vector<double> Partition::shares() {
  std::vector<double> needs(boxes_.size());
  std::vector<Quad> spreads(boxes_.size());
  for (std::size_t output = 0; output < total_spreads_.size(); ++output) {
    Quad& total = total_spreads_[output] = 0;
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
      // A root beyond the largest double is as good as that.
      const double spread = std::min(root_of(boxes_[i].variances[output]), 0x1p1023);
      total += spreads[i] = static_cast<Quad>(boxes_[i].volume) * spread;
    }
    for (std::size_t i = 0; i < boxes_.size() && total > 0; ++i) {
      const auto part = static_cast<double>(spreads[i] / total);
      needs[i] += part * part;
    }
  }
  for (double& need : needs) need = std::sqrt(need);
  needs = with_neighbours(needs);
  const double all = std::accumulate(needs.begin(), needs.end(), 0.0);
  for (std::size_t i = 0; i < boxes_.size(); ++i) {
    const double volume = boxes_[i].volume;
    needs[i] = all > 0 ? defensive_share * volume + (1 - defensive_share) * needs[i] / all : volume;
  }
  return needs;
}

std::size_t Partition::best_axis(const Box& box) const {
  const auto breadth = [&](std::size_t axis) {
    return box.sides[axis].width * (matters_[axis] ? 1 : idle_axis_weight);
  };
  double unexplained = 1;
  double breadths = 0;
  for (std::size_t axis = 0; axis < box.sides.size(); ++axis) {
    unexplained -= box.sides[axis].gain();
    breadths += breadth(axis);
  }
  std::size_t best = 0;
  double best_score = -1;
  for (std::size_t axis = 0; axis < box.sides.size(); ++axis) {
    const double guess = std::max(unexplained, 0.0) * breadth(axis) / breadths / 2;
    const double score = box.sides[axis].gain() + guess;
    if (score > best_score) best = axis;
    best_score = std::max(best_score, score);
  }
  return best;
}

void Partition::split(std::size_t index, std::size_t axis) {
  Box& lower = boxes_[index];
  lower.volume /= 2;
  lower.evidence = inherited_evidence * static_cast<double>(lower.last_samples);
  for (Side& side : lower.sides) {
    side = {side.start, side.width, side.excess / 2, side.probes / 2, side.samples / 2};
  }
  Side& cut = lower.sides[axis];
  cut = {cut.start, cut.width / 2};
  lower.next_probe = axis;

  Box upper = lower;
  upper.sides[axis].start += cut.width;
  boxes_.push_back(std::move(upper));
}

std::vector<std::size_t> Partition::refine(std::vector<double>& shares, std::uint64_t replicates,
                                           std::size_t most_boxes, double least_share) {
  std::vector<std::size_t> halves;
  std::vector<std::size_t> order(boxes_.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return shares[a] > shares[b]; });
  for (const std::size_t index : order) {
    if (boxes_.size() >= most_boxes || shares[index] < least_share) break;
    if (shares[index] * static_cast<double>(replicates) < replicates_to_split) break;
    const std::size_t axis = best_axis(boxes_[index]);
    if (boxes_[index].last_samples == 0 || boxes_[index].sides[axis].width <= thinnest) continue;
    split(index, axis);
    shares[index] /= 2;
    shares.push_back(shares[index]);
    halves.insert(halves.end(), {index, boxes_.size() - 1});
  }
  return halves;
}

std::vector<Visit> Partition::explore(std::uint64_t calls) {
  std::vector<double> parts = shares();
  const double neediest = *std::max_element(parts.begin(), parts.end());
  std::vector<Visit> visits;
  for (const std::size_t index :
       refine(parts, calls / 2, calls / calls_per_explored_box, neediest / 2)) {
    Box& box = boxes_[index];
    Visit& visit = visits.emplace_back(Visit{.box = index, .volume = box.volume});
    visit.probes.resize(2);
    for (std::size_t& probe : visit.probes) probe = ++box.next_probe % box.sides.size();
  }
  return visits;
}

std::vector<Visit> Partition::plan(std::uint64_t samples, std::uint64_t calls) {
  const std::uint64_t replicates = std::max(std::min(calls, samples), fewest_samples()) / 2;
  std::vector<double> parts = shares();
  refine(parts, replicates, replicates / fewest_replicates_per_box, 0);

  Apportioner spare_replicates(replicates - 2 * boxes_.size());
  // No call is far shorter than the average, which would make the farm's leases as short.
  const std::uint64_t shortest = std::max<std::uint64_t>(samples / (2 * replicates) / 4, 1);
  Apportioner spare_samples(samples - 2 * replicates * shortest);
  std::vector<Visit> visits;
  for (std::size_t i = 0; i < boxes_.size(); ++i) {
    Box& box = boxes_[i];
    Visit& visit = visits.emplace_back(Visit{.box = i, .volume = box.volume});
    visit.probes.resize(2 + spare_replicates.portions(parts[i], 1));
    for (std::size_t& probe : visit.probes) probe = box.next_probe++ % box.sides.size();
    visit.samples_per_call = shortest + spare_samples.portions(parts[i], visit.calls());
  }
  return visits;
}

void Partition::add_halves(const Visit& visit, std::vector<double>& boxes) const {
  const std::vector<Side>& sides = boxes_[visit.box].sides;
  for (const std::size_t probe : visit.probes) {
    for (const double half : {0, 1}) {
      const std::size_t cut = boxes.size() + 2 * probe;
      for (const Side& side : sides) boxes.insert(boxes.end(), {side.start, side.width});
      boxes[cut + 1] /= 2;
      boxes[cut] += half * boxes[cut + 1];
    }
  }
}

void Partition::learn(const Visit& visit, std::span<const Reading> readings) {
  Box& box = boxes_[visit.box];
  const auto length = static_cast<double>(2 * visit.samples_per_call);
  const double evidence = length * static_cast<double>(visit.replicates() - 1);
  box.evidence += evidence;
  box.last_samples = visit.samples();

  // Each probe's squared step in units of its noise, averaged over the outputs by how much each
  // needs this box.
  std::vector<Quad> signals(visit.replicates());
  Quad claims = 0;
  for (std::size_t output = 0; output < readings.size(); ++output) {
    const Reading& reading = readings[output];
    Quad squares = 0;
    for (const Quad residual : reading.residuals) squares += residual * residual;
    Quad& variance = box.variances[output];
    variance += (squares * length * length - variance * evidence) / box.evidence;
    // A few calls say little of their own noise, but their steps are precise.
    if (depth_ > 1) {
      Quad steps = 0;
      for (const Quad step : reading.steps) steps += step * step;
      variance = std::max(
          variance, steps / visit.replicates() * box.sides.size() * variance_per_step / depth_);
    }
    if (variance <= 0) continue;

    const Quad total = total_spreads_[output];
    const Quad claim = total > 0 ? variance / (total * total) : 1;
    const Quad scale = claim * length / variance;
    claims += claim;
    for (std::size_t i = 0; i < signals.size(); ++i) {
      signals[i] += reading.steps[i] * reading.steps[i] * scale;
    }
  }
  for (std::size_t i = 0; i < signals.size() && claims > 0; ++i) {
    constexpr double certain = 1e30;
    Side& side = box.sides[visit.probes[i]];
    side.excess += std::min(static_cast<double>(signals[i] / claims), certain) - 1;
    side.probes += 1;
    side.samples += length * depth_;
    // Among so many probes, some pass any modest bar by chance.
    if (side.excess > 20 * std::sqrt(2 * side.probes)) matters_[visit.probes[i]] = true;
  }
}

std::vector<double> Partition::log_densities(const PointBlocks& points) const {
  double samples = 0;
  for (const Box& box : boxes_) samples += static_cast<double>(box.last_samples);
  std::vector<double> densities(points.weights.size());
  for (std::size_t i = 0; i < densities.size(); ++i) {
    const auto holds_point = [&](const Box& box) {
      for (std::size_t axis = 0; axis < box.sides.size(); ++axis) {
        const double offset = points.at(i, axis) - box.sides[axis].start;
        if (offset < 0 || offset > box.sides[axis].width) return false;
      }
      return true;
    };
    const auto box = std::find_if(boxes_.begin(), boxes_.end(), holds_point);
    if (box != boxes_.end())
      densities[i] = dm_log(static_cast<double>(box->last_samples) / samples / box->volume);
  }
  return densities;
}

}  // namespace dicemill::regions
