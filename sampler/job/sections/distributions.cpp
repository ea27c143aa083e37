#include "sampler/job/sections/distributions.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/limits.hpp"
#include "kernels/portable/math.h"
#include "sampler/job/keys.hpp"
#include "sampler/job/sections/bounds.hpp"

namespace dicemill {
namespace {

using Kind = Setting::Kind;
using Spellings = std::initializer_list<const char*>;

constexpr double least_shape = 1e-3, most_shape = 1e7, most_poisson_mean = 1e8;
constexpr double eulers_constant = 0.57721566490153286;

/// The keys of one distribution, some of which have several spellings.
class DistributionKeys {
 public:
  DistributionKeys(const Setting& shape, const std::vector<std::string>& known, std::string example)
      : shape_(shape), example_(std::move(example)) {
    shape.expect(Kind::table, example_);
    check_keys(shape, known);
  }

  /// Null if none of them is given.
  [[nodiscard]] const Setting* find(Spellings keys) const {
    const Setting* found = nullptr;
    for (const char* key : keys) {
      const Setting* given = shape_.find(key);
      if (found != nullptr && given != nullptr)
        shape_.fail("has both '{}' and '{}'; keep one", found->key, key);
      if (given != nullptr) found = given;
    }
    return found;
  }

  [[nodiscard]] const Setting& at(Spellings keys) const {
    const Setting* found = find(keys);
    return found != nullptr ? *found : shape_.at(*keys.begin(), example_);
  }

  [[nodiscard]] double number_or(Spellings keys, double usual) const {
    return find(keys) != nullptr ? at(keys).number() : usual;
  }

  /// Whether it is given by its mean and sd, in place of these keys.
  [[nodiscard]] bool has_moments(Spellings others) const {
    if (shape_.find("mean") == nullptr && shape_.find("sd") == nullptr) return false;
    for (const char* key : others) {
      if (shape_.find(key) != nullptr)
        shape_.fail("mixes '{}' with a mean or sd; write it like {}", key, example_);
    }
    return true;
  }

  [[nodiscard]] double sd() const { return at({"sd"}).positive_number(); }

  [[nodiscard]] Bounds ends() const {
    const double low = at({"low", "min"}).number();
    return checked_interval(low, at({"high", "max"}).number(), shape_);
  }

 private:
  const Setting& shape_;
  std::string example_;
};

double checked_shape(double value, const Setting& where) {
  if (value >= least_shape && value <= most_shape) return value;
  where.fail("gives a shape of {:g}, outside {:g} to {:g}; for a larger one, use a normal input",
             value, least_shape, most_shape);
}

double shape_in(const Setting& given) { return checked_shape(given.positive_number(), given); }

Input read_normal(const Setting& shape) {
  const DistributionKeys keys(shape, {"mean", "sd"}, "{ mean = 0, sd = 1 }");
  return {.first = keys.at({"mean"}).number(), .second = keys.sd()};
}

Input read_lognormal(const Setting& shape) {
  const DistributionKeys keys(shape, {"mu", "sigma", "mean", "sd"},
                              "{ mean = 300, sd = 20 } or { mu = 0, sigma = 1 }");
  if (!keys.has_moments({"mu", "sigma"}))
    return {.first = keys.at({"mu"}).number(), .second = keys.at({"sigma"}).positive_number()};
  const double mean = keys.at({"mean"}).positive_number(), ratio = keys.sd() / mean;
  const double variance = dm_log1p(ratio * ratio);
  return {.first = dm_log(mean) - variance / 2, .second = std::sqrt(variance)};
}

Input read_uniform(const Setting& shape) {
  const Bounds ends =
      shape.kind == Kind::list
          ? read_range(shape)
          : DistributionKeys(shape, {"low", "high", "min", "max"}, "{ low = 0, high = 1 }").ends();
  return {.first = ends.low, .second = ends.high};
}

Input read_loguniform(const Setting& shape) {
  Input input = read_uniform(shape);
  if (input.first > 0) return input;
  shape.fail("must start above 0, not at {}; give the values, and not their logarithms",
             input.first);
}

Input read_exponential(const Setting& shape) {
  const DistributionKeys keys(shape, {"mean", "rate"}, "{ mean = 2 } or { rate = 0.5 }");
  const Setting& given = keys.at({"mean", "rate"});
  const double mean = given.key == "mean" ? given.positive_number() : 1 / given.positive_number();
  if (!std::isfinite(mean)) given.fail("is so small that the mean overflows; rescale the input");
  return {.first = mean};
}

Input read_three_points(const Setting& shape) {
  const DistributionKeys keys(shape, {"low", "mode", "high", "min", "max"},
                              "{ low = 1, mode = 2, high = 5 }");
  const auto [low, high] = keys.ends();
  const double mode = keys.at({"mode"}).number();
  if (mode < low || mode > high)
    keys.at({"mode"}).fail("is {}, outside the range; choose it from {} to {}", mode, low, high);
  return {.first = low, .second = mode, .third = high};
}

Input read_beta(const Setting& shape) {
  const DistributionKeys keys(
      shape, {"alpha", "beta", "a", "b", "mean", "sd", "low", "high", "min", "max"},
      "{ alpha = 2, beta = 5 } or { mean = 0.3, sd = 0.1 }");
  const auto [low, high] = checked_interval(keys.number_or({"low", "min"}, 0),
                                            keys.number_or({"high", "max"}, 1), shape);
  if (!keys.has_moments({"alpha", "beta", "a", "b"})) {
    return {.first = shape_in(keys.at({"alpha", "a"})),
            .second = shape_in(keys.at({"beta", "b"})),
            .third = low,
            .fourth = high};
  }
  const double mean = keys.at({"mean"}).number(), room = (mean - low) * (high - mean);
  if (room <= 0)
    keys.at({"mean"}).fail("is {}, outside the range; choose it between {} and {}", mean, low,
                           high);
  const double sum = room / keys.sd() / keys.sd() - 1;
  if (sum <= 0) {
    keys.at({"sd"}).fail("is too large for this mean and range; choose it below {:g}",
                         std::sqrt(room));
  }
  return {.first = checked_shape(sum * ((mean - low) / (high - low)), shape),
          .second = checked_shape(sum * ((high - mean) / (high - low)), shape),
          .third = low,
          .fourth = high};
}

Input read_gamma(const Setting& shape) {
  const DistributionKeys keys(shape, {"shape", "scale", "rate", "mean", "sd"},
                              "{ shape = 2, scale = 3 } or { mean = 6, sd = 4 }");
  if (keys.has_moments({"shape", "scale", "rate"})) {
    const double ratio = keys.at({"mean"}).positive_number() / keys.sd();
    return {.first = checked_shape(ratio * ratio, shape), .second = keys.sd() / ratio};
  }
  const Setting& size = keys.at({"scale", "rate"});
  return {.first = shape_in(keys.at({"shape"})),
          .second = size.key == "scale" ? size.positive_number() : 1 / size.positive_number()};
}

Input read_weibull(const Setting& shape) {
  const DistributionKeys keys(shape, {"shape", "scale", "mean", "sd"},
                              "{ shape = 2, scale = 8 } or { mean = 7, sd = 4 }");
  if (!keys.has_moments({"shape", "scale"}))
    return {.first = shape_in(keys.at({"shape"})), .second = keys.at({"scale"}).positive_number()};
  const double mean = keys.at({"mean"}).positive_number(), ratio = keys.sd() / mean;
  // The ratio falls as the shape rises.
  Bounds range{least_shape / 2, 2 * most_shape};
  for (int halvings = 0; halvings < 64; ++halvings) {
    const double middle = std::sqrt(range.low * range.high);
    const double spread = dm_lgamma(1 + 2 / middle) - 2 * dm_lgamma(1 + 1 / middle);
    (spread > dm_log1p(ratio * ratio) ? range.low : range.high) = middle;
  }
  return {.first = checked_shape(range.low, shape), .second = mean / dm_tgamma(1 + 1 / range.low)};
}

Input read_gumbel(const Setting& shape) {
  const DistributionKeys keys(shape, {"location", "loc", "scale", "mean", "sd"},
                              "{ mean = 150, sd = 35 } or { location = 0, scale = 1 }");
  if (!keys.has_moments({"location", "loc", "scale"})) {
    return {.first = keys.at({"location", "loc"}).number(),
            .second = keys.at({"scale"}).positive_number()};
  }
  const double scale = keys.sd() * (std::sqrt(6.0) / DM_PI);
  return {.first = keys.at({"mean"}).number() - eulers_constant * scale, .second = scale};
}

Input read_student(const Setting& shape) {
  const DistributionKeys keys(
      shape, {"df", "dof", "nu", "location", "loc", "scale", "mean", "sd"},
      "{ df = 4, location = 0, scale = 1 } or { df = 4, mean = 0, sd = 1 }");
  const Setting& given = keys.at({"df", "dof", "nu"});
  const double df = shape_in(given);
  const Setting* size = keys.find({"scale", "sd"});
  double scale = size == nullptr ? 1 : size->positive_number();
  if (size != nullptr && size->key == "sd") {
    if (df <= 2) given.fail("is {}, for which there is no finite sd; give a scale instead", df);
    scale *= std::sqrt((df - 2) / df);
  }
  return {.first = df, .second = keys.number_or({"location", "loc", "mean"}, 0), .third = scale};
}

Input read_pareto(const Setting& shape) {
  const DistributionKeys keys(shape, {"shape", "alpha", "scale", "low", "min"},
                              "{ shape = 3, scale = 1 }");
  return {.first = shape_in(keys.at({"shape", "alpha"})),
          .second = keys.at({"scale", "low", "min"}).positive_number()};
}

/// A distribution of one number may have just that in place of a table.
const Setting& only_number(const Setting& shape, Spellings spellings, const char* example) {
  if (shape.kind != Kind::table) return shape;
  return DistributionKeys(shape, {spellings.begin(), spellings.end()}, example).at(spellings);
}

Input read_bernoulli(const Setting& shape) {
  const Setting& given = only_number(shape, {"p"}, "{ p = 0.1 }");
  const double p = given.number();
  if (p < 0 || p > 1) given.fail("must be from 0 to 1, not {}; write 10% as 0.1", p);
  return {.first = p};
}

Input read_poisson(const Setting& shape) {
  const Setting& given = only_number(shape, {"mean", "rate", "lambda"}, "{ mean = 3 }");
  if (given.positive_number() > most_poisson_mean)
    given.fail("is past the limit of {:g}; use a normal input", most_poisson_mean);
  return {.first = given.number()};
}

std::vector<double> numbers_in(const Setting& list) {
  list.expect(Kind::list, "[1, 2, 5]");
  if (list.items.empty()) list.fail("is empty; list at least one number");
  std::vector<double> numbers;
  numbers.reserve(list.items.size());
  for (const Setting& item : list.items) numbers.push_back(item.number());
  return numbers;
}

Input read_discrete(const Setting& shape) {
  if (shape.kind == Kind::list) return {.values = numbers_in(shape)};
  const DistributionKeys keys(shape, {"values", "weights", "probabilities"},
                              "{ values = [1, 2, 5], weights = [0.7, 0.2, 0.1] }");
  Input input{.values = numbers_in(keys.at({"values"}))};
  const Setting* weights = keys.find({"weights", "probabilities"});
  if (weights == nullptr) return input;
  input.weights = numbers_in(*weights);
  if (input.weights.size() != input.values.size()) {
    weights->fail("has {} numbers for {} values; give one for each, with decimal points",
                  input.weights.size(), input.values.size());
  }
  if (std::ranges::min(input.weights) < 0 || std::ranges::max(input.weights) == 0)
    weights->fail("must not be negative, or all zero; give each value's probability");
  return input;
}

Input read_table_column(const Setting& shape, const std::vector<std::string>& known,
                        std::size_t usual_column) {
  if (shape.kind == Kind::string || shape.kind == Kind::word)
    return {.table = c_name(shape.string(), shape), .column = usual_column};
  const DistributionKeys keys(shape, known,
                              fmt::format("{{ table = \"measured\", column = {} }}", usual_column));
  const Setting& table = keys.at({"table"});
  const Setting* column = keys.find({"column"});
  return {.table = c_name(table.string(), table),
          .column = column == nullptr ? usual_column : column->count()};
}

Input read_empirical(const Setting& shape) {
  return read_table_column(shape, {"table", "column"}, 0);
}

Input read_quantile(const Setting& shape) {
  Input input = read_table_column(shape, {"table", "column", "smooth"}, 1);
  if (const Setting* smooth = shape.find("smooth")) input.first = smooth->boolean() ? 1 : 0;
  return input;
}

Input read_brownian(const Setting& shape) {
  const Setting& given = only_number(shape, {"steps"}, "{ steps = 252 }");
  const std::uint64_t steps = given.count();
  if (steps == 0 || steps > limits::path_steps) {
    given.fail("must be from 1 to {}, not {}; give the number of the path's time steps",
               limits::path_steps, steps);
  }
  return {.first = static_cast<double>(steps)};
}

}  // namespace

const std::vector<DistributionForm>& distribution_forms() {
  using enum Distribution;
  static const std::vector<DistributionForm> forms = {
      {normal, "normal", {"mean", "sd"}, read_normal},
      {lognormal, "lognormal", {"mu", "sigma"}, read_lognormal},
      {uniform, "uniform", {"low", "high"}, read_uniform},
      {exponential, "exponential", {"mean"}, read_exponential},
      {gumbel, "gumbel", {"location", "scale"}, read_gumbel},
      {weibull, "weibull", {"shape", "scale"}, read_weibull},
      {triangular, "triangular", {"low", "mode", "high"}, read_three_points},
      {gamma, "gamma", {"shape", "scale"}, read_gamma},
      {beta, "beta", {"alpha", "beta", "low", "high"}, read_beta},
      {pert, "pert", {"low", "mode", "high"}, read_three_points},
      {loguniform, "loguniform", {"low", "high"}, read_loguniform},
      {student, "student", {"df", "location", "scale"}, read_student},
      {pareto, "pareto", {"shape", "scale"}, read_pareto},
      {bernoulli, "bernoulli", {"p"}, read_bernoulli},
      {poisson, "poisson", {"mean"}, read_poisson},
      {discrete, "discrete", {}, read_discrete},
      {empirical, "empirical", {}, read_empirical},
      {quantile, "quantile", {}, read_quantile},
      {brownian, "brownian", {"steps"}, read_brownian}};
  return forms;
}

const DistributionForm& form_of(Distribution distribution) {
  return *std::ranges::find(distribution_forms(), distribution, &DistributionForm::distribution);
}

}  // namespace dicemill
