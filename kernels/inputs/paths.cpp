#include "kernels/inputs/paths.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "kernels/portable/cpu/block.h"
#include "kernels/portable/inputs.h"

namespace dicemill::inputs {
namespace {

/// A path's first components give the sums of its steps over this many stretches. More would cost
/// time, and gain little.
constexpr std::size_t most_stretches = 32;

/// Neighbouring steps of a path, or the places of all its steps among the model's axes.
struct Stretch {
  std::size_t begin = 0, end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

using Components = std::vector<std::vector<double>>;

std::vector<Stretch> paths_of(const Model& model) {
  std::vector<Stretch> paths;
  std::size_t place = model.bounds.size();
  for (const Input& input : model.inputs) {
    for (std::size_t i = 0; input.is_path() && i < input.axes(); i += input.steps())
      paths.push_back({place + i, place + i + input.steps()});
    place += input.axes();
  }
  return paths;
}

std::vector<Stretch> stretches_of(std::size_t steps) {
  const std::size_t count = std::min(steps, most_stretches);
  std::vector<Stretch> stretches(count);
  for (std::size_t i = 0; i < count; ++i)
    stretches[i] = {i * steps / count, (i + 1) * steps / count};
  return stretches;
}

/// Gram and Schmidt's way, which suits vectors that are nearly orthogonal already.
void orthonormalise(Components& vectors) {
  for (auto own = vectors.begin(); own != vectors.end(); ++own) {
    for (auto other = vectors.begin(); other != own; ++other) {
      const double overlap = std::inner_product(own->begin(), own->end(), other->begin(), 0.0);
      for (std::size_t i = 0; i < own->size(); ++i) (*own)[i] -= overlap * (*other)[i];
    }
    const double norm = std::sqrt(std::inner_product(own->begin(), own->end(), own->begin(), 0.0));
    for (double& each : *own) each /= norm;
  }
}

/// The first principal components, as nearly as steps that are equal within each stretch give them.
/// Step i of component k is cos((i + 1/2) angle), whose sum over a stretch is a difference of
/// sines.
Components principal_components(std::size_t steps) {
  const std::vector<Stretch> stretches = stretches_of(steps);
  Components components(stretches.size());
  for (std::size_t k = 0; k < components.size(); ++k) {
    const double angle =
        DM_PI * static_cast<double>(2 * k + 1) / static_cast<double>(2 * steps + 1);
    const auto sine = [&](std::size_t step) { return dm_sin(angle * static_cast<double>(step)); };
    for (const Stretch& each : stretches)
      components[k].push_back((sine(each.end) - sine(each.begin)) / std::sqrt(each.size()));
  }
  orthonormalise(components);
  return components;
}

class PathPlanner {
 public:
  explicit PathPlanner(const Model& model)
      : axis_at_(model.axes()), first_moved_(paths_of(model).front().begin) {
    const std::vector<std::size_t> places = places_of_axes(model);
    for (std::size_t axis = 0; axis < places.size(); ++axis) axis_at_[places[axis]] = axis;
    const std::size_t others = model.axes() - path_steps(model);
    for (std::size_t axis = first_moved_; axis < others; ++axis, ++mixing_count_)
      append(mixings_, places[axis], 1, axis, 1);
    for (const Stretch& path : paths_of(model)) {
      add_stretches(path);
      add_bridges(path);
    }
  }

  [[nodiscard]] std::vector<double> plan() const {
    std::vector<double> all;
    append(all, first_moved_, axis_at_.size(), mixing_count_, splits_.size() / DM_SPLIT_SIZE);
    all.insert(all.end(), splits_.begin(), splits_.end());
    all.insert(all.end(), mixings_.begin(), mixings_.end());
    return all;
  }

 private:
  static void append(std::vector<double>& list, auto... numbers) {
    (list.push_back(static_cast<double>(numbers)), ...);
  }

  void add_stretches(Stretch path) {
    Components& components = components_[path.size()];
    if (components.empty()) components = principal_components(path.size());
    const std::vector<Stretch> stretches = stretches_of(path.size());
    for (std::size_t i = 0; i < stretches.size(); ++i, ++mixing_count_) {
      append(mixings_, path.begin + stretches[i].begin, components.size());
      for (std::size_t k = 0; k < components.size(); ++k)
        append(mixings_, axis_at_[path.begin + k], components[k][i]);
    }
  }

  /// Each further component halves a stretch, the longer ones first.
  void add_bridges(Stretch path) {
    std::vector<Stretch> queue = stretches_of(path.size());
    for (std::size_t next = 0, component = queue.size(); next < queue.size(); ++next) {
      const Stretch whole = queue[next];
      if (whole.size() == 1) continue;
      const std::size_t middle = whole.begin + whole.size() / 2;
      const Stretch left{whole.begin, middle}, right{middle, whole.end};
      const auto factor = [&](Stretch part) {
        return std::sqrt(static_cast<double>(part.size()) / static_cast<double>(whole.size()));
      };
      append(splits_, path.begin + left.begin, path.begin + right.begin,
             axis_at_[path.begin + component++], factor(left), factor(right));
      queue.insert(queue.end(), {left, right});
    }
  }

  /// The sampler's axis for each of the model's.
  std::vector<std::size_t> axis_at_;
  std::size_t first_moved_;
  /// By the number of steps.
  std::map<std::size_t, Components> components_;
  std::vector<double> mixings_, splits_;
  std::size_t mixing_count_ = 0;
};

}  // namespace

std::size_t path_steps(const Model& model) {
  std::size_t steps = 0;
  for (const Input& input : model.inputs) steps += input.is_path() ? input.axes() : 0;
  return steps;
}

std::vector<std::size_t> places_of_axes(const Model& model) {
  std::vector<std::size_t> turns(model.axes()), places(model.axes());
  for (const Stretch& path : paths_of(model)) {
    for (std::size_t k = 0; k < path.size(); ++k) turns[path.begin + k] = k + 1;
  }
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, {}, [&](std::size_t place) { return turns[place]; });
  return places;
}

std::vector<double> path_plan(const Model& model) {
  return path_steps(model) == 0 ? std::vector<double>() : PathPlanner(model).plan();
}

// The transformation is orthogonal, so its transpose undoes it.
void undo_paths(const double* plan, std::span<double> point) {
  const auto index = [](double number) { return static_cast<std::size_t>(number); };
  std::vector<double> scores(point.size());
  const double* splits = plan + DM_PATHS_HEAD;
  const double* mixing = splits + index(plan[DM_SPLITS]) * DM_SPLIT_SIZE;
  for (const double* split = mixing; split > splits;) {
    split -= DM_SPLIT_SIZE;
    const double left = point[index(split[DM_LEFT])], right = point[index(split[DM_RIGHT])];
    point[index(split[DM_LEFT])] = split[DM_LEFT_FACTOR] * left + split[DM_RIGHT_FACTOR] * right;
    scores[index(split[DM_SCORE])] = split[DM_RIGHT_FACTOR] * left - split[DM_LEFT_FACTOR] * right;
  }
  for (std::size_t i = 0; i < index(plan[DM_PATH_MIXINGS]); ++i) {
    const double value = point[index(mixing[0])];
    const double* end = mixing + 2 + 2 * index(mixing[1]);
    for (mixing += 2; mixing < end; mixing += 2) scores[index(mixing[0])] += mixing[1] * value;
  }
  const std::size_t first = index(plan[DM_FIRST_MOVED]);
  std::ranges::copy(std::span(scores).subspan(first), point.subspan(first).begin());
}

}  // namespace dicemill::inputs
