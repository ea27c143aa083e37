#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <map>
#include <random>

#include "kernels/host_model.hpp"
#include "kernels/points.hpp"
#include "tests/kernels/test_model.hpp"

namespace dicemill {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The reply to a round that is run as seeded ranges, and merged.
Reply run_in_pieces(Runner& runner, const Round& round) {
  std::mt19937_64 random(3);
  runner.set_batch(encode(round));
  Reply whole;
  for (Range range; range.end < round.samples(); range.begin = range.end) {
    range.end = std::min<std::uint64_t>(range.begin + 1 + random() % 700, round.samples());
    const Reply part = decode_reply(runner.run(range).result);
    merge_sums(whole.sums, part.sums);
    whole.values.insert(whole.values.end(), part.values.begin(), part.values.end());
  }
  return whole;
}

/// The first difference in each output.
std::string differences(const std::vector<double>& found, const std::vector<double>& expected,
                        std::uint64_t samples) {
  std::map<std::size_t, std::string> by_output;
  const std::size_t outputs = found.size() / samples;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == expected.at(i)) continue;
    by_output.try_emplace(
        i % outputs, fmt::format("output {} of sample {} is {}, not {}\n", i % outputs, i / outputs,
                                 found[i], expected[i]));
  }
  std::string text;
  for (const auto& [output, line] : by_output) text += line;
  return text;
}

/// Runs a round for values and for sums in every way, and returns both in one reply.
Reply run_everywhere(TestModel& model, Round round) {
  std::map<bool, std::string> first;
  const auto compare = [&](const Device& device, unsigned threads) {
    INFO(device.tags.back(), " with threads: ", threads);
    const auto runner = model.load(device, threads);
    for (const bool wants_values : {true, false}) {
      round.wants_values = wants_values;
      const Reply reply = run_round(*runner, round);
      REQUIRE_FALSE(reply.fault);
      const std::string& expected = first.try_emplace(wants_values, encode(reply)).first->second;
      INFO(differences(reply.values, decode_reply(expected).values, round.samples()));
      CHECK(bool(encode(reply) == expected));
      CHECK(bool(encode(run_in_pieces(*runner, round)) == expected));
    }
  };
  for (const Device& device : every_device()) compare(device, 1);
  compare(find_cpu(), 2);
  return {.sums = decode_reply(first[false]).sums, .values = decode_reply(first[true]).values};
}

constexpr const char* wide_arguments = R"(
static const double special[16] = {0.0, -0.0, 1, -1, 0.5, 2, -3, INFINITY, -INFINITY, NAN, 0x1p-1074, -0x1p-1022, 1.7e308, 709.9, -745, 171.7};
static double argument(Sample *s) {
  const double kind = uniform(s), u = 2 * uniform(s) - 1, v = uniform(s);
  if (kind < 0.2) return special[(int)(16 * v)];
  return ldexp(u, kind < 0.5 ? 0 : kind < 0.8 ? (int)(10 * v) : (int)(2100 * v) - 1075);
}
// Outputs must be finite, and a zero would lose its sign.
static double shown(double y) {
  return isnan(y) ? 12345 : isinf(y) ? copysign(54321, y) : y == 0 ? copysign(777, y) : y;
}
void model(Sample *s) {
  const double a = argument(s), b = argument(s), c = argument(s);
  double whole;
  int exponent;
)";

TEST_CASE("every math function gives the same bits on every device" * doctest::test_suite("long")) {
  std::vector<std::string> calls = {"fma(a, b, c)", "modf(a, &whole)",
                                    "whole",        "frexp(a, &exponent)",
                                    "exponent",     "scalbn(a, lround(b) % 3000)",
                                    "pow(a, 2)",    "pow(a, -3)",
                                    "pow(a, 0.5)",  "a * b + c",
                                    "a / b",        "(float)a / (float)b",
                                    "sqrtf(a)"};
  for (const char* name : {"exp",     "exp2",           "expm1",     "log",    "log2",  "log10",
                           "log1p",   "sqrt",           "cbrt",      "sin",    "cos",   "tan",
                           "asin",    "acos",           "atan",      "sinh",   "cosh",  "tanh",
                           "asinh",   "acosh",          "atanh",     "erf",    "erfc",  "lgamma",
                           "tgamma",  "fabs",           "abs",       "floor",  "ceil",  "trunc",
                           "round",   "rint",           "nearbyint", "lround", "lrint", "isfinite",
                           "signbit", "normal_quantile"}) {
    calls.push_back(fmt::format("{}(a)", name));
  }
  for (const char* name : {"pow", "hypot", "atan2", "fmin", "fmax", "fdim", "fmod", "remainder",
                           "copysign", "nextafter"}) {
    calls.push_back(fmt::format("{}(a, b)", name));
  }
  Model job{.outputs = {}};
  std::string source = wide_arguments;
  for (const std::string& call : calls) {
    job.outputs.push_back(fmt::format("y{}", job.outputs.size()));
    source += fmt::format("s->out.{} = shown({});\n", job.outputs.back(), call);
  }
  TestModel model(source + "}", job);
  CHECK(run_everywhere(model, values_round(6000)).values.size() == 6000 * calls.size());
}

/// Each axis gives a quarter of its length to its first half.
SeparableMap skewed_map(std::size_t axes) {
  SeparableMap map{.bins = 2};
  for (std::size_t axis = 0; axis < axes; ++axis)
    map.lines.insert(map.lines.end(), {0, 0.5, -0.5, 1.5});
  return map;
}

TEST_CASE("every kind of axis gives the same bits, and its known integral" *
          doctest::test_suite("long")) {
  TestModel model(
      R"(
    void model(Sample *s) {
      const double *x = s->x;
      const double density = 0.25 * exp(1 - x[2]) * exp(x[3] + 2) * exp(-x[4] * x[4]) / sqrt(M_PI);
      s->out.volume = density;
      s->out.coordinates = density * (x[0] + x[1] + x[2] + x[3]);
      s->out.inputs = density * (s->in.a + s->in.b * s->in.b + s->in.c + s->in.d);
    })",
      {.bounds = {{0, 1}, {-1, 3}, {1, infinity}, {-infinity, -2}, {-infinity, infinity}},
       .inputs = {{"a", Distribution::uniform, 1, 2},
                  {"b", Distribution::normal, 1, 2},
                  {"c", Distribution::lognormal, 0.5, 0.5},
                  {"d", Distribution::exponential, 4}},
       .outputs = {"volume", "coordinates", "inputs"}});
  const Round round{.seed = 5,
                    .map = skewed_map(9),
                    .strands = {{(1ULL << 32U) - 33, 30'000}, {1ULL << 62U, 10'001}}};
  const std::vector<double> values = run_everywhere(model, round).values;
  const double exact[] = {1, 0.5 + 1 + 2 - 3, 1.5 + 5 + std::exp(0.625) + 4};
  const auto samples = static_cast<double>(round.samples());
  for (std::size_t output = 0; output < 3; ++output) {
    double mean = 0;
    double square = 0;
    for (std::size_t i = output; i < values.size(); i += 3) {
      mean += values[i] / samples;
      square += values[i] * values[i] / samples;
    }
    const double error = std::sqrt((square - mean * mean) / samples);
    CHECK(std::fabs(mean - exact[output]) < 4 * error);
    CHECK(error < 0.1 * exact[output]);
  }
}

TEST_CASE("lattices give the same bits, with a map too, and their weights keep an integral") {
  TestModel model("void model(Sample *s) { s->out.value = s->x[0] * exp(s->x[1]); }",
                  {.bounds = {{}, {-1, 1}}});
  for (const unsigned order : {0U, 2U, 4U}) {
    for (const SeparableMap& map : {SeparableMap{}, skewed_map(2)}) {
      const Round round{.seed = 5,
                        .sequence = Sequence::sobol,
                        .map = map,
                        .strands = {{1ULL << 40U, 300}, {(1ULL << 40U) + 300, 724}},
                        .lattice = {{1, 275}, order}};
      double mean = 0;
      for (const double value : run_everywhere(model, round).values) mean += value / 1024;
      CHECK_MESSAGE(std::fabs(mean - std::sinh(1.0)) < (order == 0 ? 1e-4 : 1e-7), order);
    }
  }
}

TEST_CASE("the host knows the point that a model sees, and it is never on a bound") {
  // Only one double lies strictly inside the last bounds, whose width scales the outputs exactly.
  TestModel model(R"(
    void model(Sample *s) {
      s->out.first = s->x[0] * 0x1p51;
      s->out.second = s->x[1] * 0x1p51;
      s->out.inside = (s->x[2] == 1 + 0x1p-52) * 0x1p51;
    })",
                  {.bounds = {{}, {}, {1, 1 + 0x1p-51}}, .outputs = {"first", "second", "inside"}});
  Round round = values_round(300);
  round.map = skewed_map(3);
  round.strands[0].first_address = 5'000'000'001;
  const PointBlocks points = points_of(round, 3, {5'000'000'000, 320});
  std::vector<double> expected;
  for (std::uint64_t item = 1; item <= round.samples(); ++item) {
    const double weight = points.weights[item];
    expected.insert(expected.end(),
                    {points.at(item, 0) * weight, points.at(item, 1) * weight, weight});
  }
  CHECK(run_round(*model.load(find_cpu()), round).values == expected);

  // A CPU of another kind cannot run here, but its object must build.
  for (const char* level : {"x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"}) {
    const std::string object = read_file(model.compiled().build({"cpu", level}).files.at("code"));
    CHECK(object.starts_with("\177ELF"));
    CHECK(object.at(18) == (level[0] == 'x' ? '\x3e' : '\xb7'));  // the machine that it is for
  }
}

/// The sum of the output "walk" below, at the points that the host makes.
BinnedSum sum_of_walks(const Model& job, const Round& round) {
  HostModel host(HostModel(job).packed());
  host.set_round(round);
  const std::vector<double> points = host.points_in({0, round.samples()}).coordinates;
  BinnedSum sum;
  for (std::size_t first = 0; first < points.size(); first += job.axes()) {
    const auto point = std::span(points).subspan(first, job.axes());
    double walk = 0;
    for (int i = 0; i < point.back(); ++i) walk += point[i % 2 * 77 + i] * (i + 1);
    sum.add(walk);
  }
  return sum;
}

/// The bin by a plain search, or -1.
int bin_of(const std::vector<double>& edges, double at) {
  for (std::size_t bin = 0; bin + 1 < edges.size(); ++bin) {
    if (edges[bin] <= at && at < edges[bin + 1]) return static_cast<int>(bin);
  }
  return -1;
}

TEST_CASE("histograms, tables and paths match a plain calculation on the host" *
          doctest::test_suite("long")) {
  const std::vector<double> even = {0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7};
  const std::vector<double> uneven = {-0.1, 0, 0.05, 0.6};
  const std::vector<double> decades = {1e-3, 1e-2, 0.1, 1};
  const Model job = {
      .inputs = {{.name = "path", .distribution = Distribution::brownian, .first = 77, .count = 2},
                 {"length", Distribution::uniform, 1, 77}},
      .tables = {{"curve", 2, {0, 10, 1, 20, 1, 40, 3, 0}}},
      .outputs = {"between", "ends", "walk"},
      .histograms = {
          {"line", {even}}, {"plane", {uneven, even}}, {"cube", {decades, even, uneven}}}};
  TestModel model(R"(
    void model(Sample *s) {
      for (int i = 0; i < 3; i++) {
        const double a = (floor(20 * uniform(s)) - 3) / 20, b = uniform(s) - 0.2;  // a hits edges
        const double u = uniform(s) - 0.5, weight = ldexp(u, (int)(2000 * uniform(s)) - 1040);
        tally(s, line, a, weight);
        tally(s, plane, a, b, u);
        tally(s, cube, a, b, a, weight);
      }
      s->out.between = interpolate(s, curve, 1, 0.25) + interpolate(s, curve, 1, 2.5);
      s->out.ends = interpolate(s, curve, 1, -INFINITY) + interpolate(s, curve, 1, 9) +
                    interpolate(s, curve, 1, 1) + table(s, curve, rows(s, curve) - 1, 0);
      for (int i = 0; i < s->in.length; i++) s->out.walk += s->in.path[i % 2][i] * (i + 1);
    })",
                  job);
  const Round round{.seed = 9, .strands = {{0, 5000}}};

  std::map<std::size_t, BinnedSum> expected = {{2, sum_of_walks(job, round)}};
  for (std::uint64_t address = 0; address < round.samples(); ++address) {
    expected[0].merge(BinnedSum(12.5 + 10));
    expected[1].merge(BinnedSum(10 + 0 + 40 + 3));
    for (int first = 0; first < 12; first += 4) {
      const auto draw = [&](int number) { return draw_at(round.seed, address, first + number); };
      const double a = (std::floor(20 * draw(0)) - 3) / 20;
      const double positions[] = {a, draw(1) - 0.2, a};
      const double u = draw(2) - 0.5;
      const double weight = std::ldexp(u, static_cast<int>(2000 * draw(3)) - 1040);
      std::size_t first_slot = job.outputs.size();
      for (const Histogram& histogram : job.histograms) {
        std::size_t bin = 0;
        bool is_inside = true;
        for (std::size_t axis = 0; axis < histogram.edges.size(); ++axis) {
          const int found = bin_of(histogram.edges[axis], positions[axis]);
          is_inside = is_inside && found >= 0;
          bin = bin * (histogram.edges[axis].size() - 1) + found;
        }
        expected[first_slot + (is_inside ? bin : histogram.bins())].merge(
            BinnedSum(histogram.name == "plane" ? u : weight));
        first_slot += histogram.bins() + 1;
      }
    }
  }
  std::map<std::size_t, BinnedSum> found;
  for (const SlotSum& sum : run_everywhere(model, round).sums) found[sum.slot] = sum.sum;
  CHECK(found == expected);
}

}  // namespace
}  // namespace dicemill
