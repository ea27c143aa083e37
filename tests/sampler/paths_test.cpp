#include <doctest/doctest.h>

#include <numbers>
#include <numeric>
#include <random>

#include "kernels/inputs/input_map.hpp"
#include "kernels/layout.hpp"
#include "sampler/methods/methods.hpp"
#include "sampler/store/job_json.hpp"
#include "tests/sampler/in_process.hpp"

namespace dicemill {
namespace {

const std::string path_lines = model_lines + "[inputs]\n";

Model model_with_path(std::size_t steps) {
  return {.inputs = {{"path", Distribution::brownian, static_cast<double>(steps)}}};
}

/// What the model gets when one of the sampler's axes is 1, and the others are 0.
std::vector<double> image_of_axis(const InputMap& map, std::size_t axes, std::size_t axis) {
  std::vector<double> point(axes);
  point[axis] = 1;
  map.apply(point);
  return point;
}

double dot_product(const std::vector<double>& one, const std::vector<double>& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

/// A call at the money on the geometric mean of a year's prices, at no interest.
double geometric_asian_call(double steps, double volatility) {
  const double mean = -volatility * volatility / 2 * (steps + 1) / (2 * steps);
  const double sd = volatility * std::sqrt((steps + 1) * (2 * steps + 1) / 6) / steps;
  const auto below = [](double score) { return std::erfc(-score / std::numbers::sqrt2) / 2; };
  return std::exp(mean + sd * sd / 2) * below(mean / sd + sd) - below(mean / sd);
}

}  // namespace

// An orthogonal matrix turns independent standard normal numbers into others.
TEST_CASE("a path's steps are an orthogonal transformation of its components") {
  std::vector<std::size_t> lengths(70);
  std::iota(lengths.begin(), lengths.end(), 1);
  lengths.insert(lengths.end(), {127, 128, 129, 252});
  for (const std::size_t steps : lengths) {
    const InputMap map(model_with_path(steps));
    std::vector<std::vector<double>> images;
    double worst = 0;
    for (std::size_t axis = 0; axis < steps; ++axis) {
      images.push_back(image_of_axis(map, steps, axis));
      for (std::size_t other = 0; other <= axis; ++other) {
        const double exact = other == axis ? 1 : 0;
        worst = std::max(worst, std::fabs(dot_product(images[axis], images[other]) - exact));
      }
    }
    CHECK_MESSAGE(worst < 1e-14, steps);
  }
}

TEST_CASE("a long path keeps a point's length, and starts with its principal components") {
  std::mt19937_64 random(1);
  for (const std::size_t steps : {5, 33, 252, 1000, 4097, 16384}) {
    INFO(steps);
    const InputMap map(model_with_path(steps));
    std::vector<double> scores(steps);
    for (double& score : scores) score = static_cast<double>(random() % 2001) / 1000 - 1;
    std::vector<double> path = scores;
    map.apply(path);
    CHECK(dot_product(path, path) == doctest::Approx(dot_product(scores, scores)).epsilon(1e-12));

    const auto width = static_cast<double>(2 * steps + 1);
    for (std::size_t k = 0; k < 3; ++k) {
      const double angle = std::numbers::pi * static_cast<double>(2 * k + 1) / width;
      for (std::size_t i = 0; i < steps; ++i)
        path[i] = 2 / std::sqrt(width) * std::cos(angle * (static_cast<double>(i) + 0.5));
      CHECK(dot_product(path, image_of_axis(map, steps, k)) > 0.995);
    }
  }
}

TEST_CASE("paths take turns on the sampler's last axes, and the model keeps its own order") {
  const JobFolder folder;
  const Job job = folder.read(model_lines + R"(
    dimensions = 1
    [inputs]
    a = { gamma = { shape = 2, scale = 1 } }
    pair = { brownian = { steps = 40 }, count = 2 }
    b = { uniform = [2, 3] }
    short_one = { brownian = 2 }
    c = { normal = { mean = 0, sd = 1 } }
    [correlations]
    a.c = 0.5)");
  const Model& model = job.model;
  const std::vector<std::string> labels = {"x[0]",
                                           "a",
                                           "b",
                                           "c",
                                           "component 1 of pair[0]",
                                           "component 1 of pair[1]",
                                           "component 1 of short_one",
                                           "component 2 of pair[0]"};
  for (std::size_t axis = 0; axis < labels.size(); ++axis)
    CHECK(label_of_axis(model, axis).name == labels[axis]);
  CHECK(axes_of(model)[2].kind == DM_UNIFORM);
  const std::vector<std::string> names = axis_names(model);
  CHECK(names[43] == "pair[1][1]");
  CHECK(names[82] == "b");
  CHECK(names[84] == "short_one[1]");

  std::vector<double> values(model.axes());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = 0.5 + static_cast<double>(i) / 50;
  const InputMap map(model);
  std::vector<double> point = values;
  map.undo(point);
  CHECK(point[2] == values[82]);
  map.apply(point);
  for (std::size_t i = 0; i < values.size(); ++i)
    CHECK(point[i] == doctest::Approx(values[i]).epsilon(1e-11));

  CHECK(folder.read(job_file_text(job)).model.inputs == model.inputs);
  CHECK(job_from_json(job_to_json(job)).model.inputs == model.inputs);
}

TEST_CASE("what makes no sense for a path is refused with the cause") {
  const JobFolder folder;
  const std::string two = "a = { brownian = { steps = 4 }, count = 2 }\nb = { uniform = [0, 1] }\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a = { brownian = { steps = 0 } }", "4: inputs.a.brownian.steps must be from 1 to 16384"},
      {"a = { brownian = { steps = 2.5 } }", "4: inputs.a.brownian.steps: '2.5' is not a"},
      {"a = { brownian = 4, truncate = [0, 1] }", "4: inputs.a.truncate cannot apply to a path"},
      {"a = { brownian = 4096, count = 5 }", "4: inputs.a takes all paths together past"},
      {two + "[correlations]\na.a = 0.5", "7: correlations.a.a names the path 'a'"},
      {two + "[rank_correlations]\nb.'a[0][1]' = 0.5", "7: rank_correlations.b."},
      {two + "[statistics]\nvalue = { sensitivity = true }",
       "7: statistics.value.sensitivity cannot be had with a `brownian` input"}};
  for (const auto& [text, start] : cases)
    check_message(folder.refusal(path_lines + text), "job.toml:" + start);
  CHECK(folder.refusal(path_lines + "a = { brownian = 4096, count = 4 }\nb = { poisson = 1 }") ==
        "accepted");
}

TEST_CASE("an Asian call's error bars hold, and are far below plain Monte Carlo's") {
  LoadedJob loaded(path_lines + "path = { brownian = 100 }\n[sampler]\nsamples = 8192", R"(
    void model(Sample *s) {
      double log_price = 0, sum = 0;
      for (int i = 0; i < 100; i++) sum += log_price += 0.03 * s->in.path[i] - 0.00045;
      s->out.value = fmax(exp(sum / 100) - 1, 0);
    })");
  const auto estimate = [&](const char* method) {
    loaded.job.method = method;
    return loaded.run(*make_sampler(loaded.job)).outputs.at(0);
  };
  const Estimate plain = estimate("plain");
  CHECK(errors_off(plain, geometric_asian_call(100, 0.3)) < 4);
  int covered = 0;
  for (loaded.job.seed = 1; loaded.job.seed <= 20; ++loaded.job.seed) {
    const Estimate own = estimate("sobol");
    CHECK(own.error.value_or(1) < plain.error.value_or(0) / 8);
    covered += errors_off(own, geometric_asian_call(100, 0.3)) < 2 ? 1 : 0;
  }
  CHECK(covered >= 17);
}

TEST_CASE("a rare event on a path is found along its first components") {
  LoadedJob loaded(path_lines + "path = { brownian = 100 }\n[sampler]\nsamples = 1e5", R"(
    void model(Sample *s) {
      double sum = 0;
      for (int i = 0; i < 100; i++) sum += s->in.path[i];
      s->out.value = sum > 45;
    })");
  const double exact = std::erfc(4.5 / std::numbers::sqrt2) / 2;
  const Estimate found = loaded.run(*make_sampler(loaded.job)).outputs.at(0);
  CHECK(errors_off(found, exact) < 4);
  CHECK(found.error.value_or(1) < 0.03 * exact);
}

}  // namespace dicemill
