// The self-test's model without clang. A test holds both forms to the compiled one's fingerprint.

#include <algorithm>
#include <cmath>
#include <limits>
#include <regex>
#include <set>
#include <sstream>

#include "kernels/compiler/generated_code.hpp"
#include "kernels/compiler/model_cache.hpp"
#include "kernels/layout.hpp"
#include "kernels/opencl/opencl_runner.hpp"
#include "kernels/points.hpp"
#include "kernels/portable/digits.h"
#include "kernels/self_test.hpp"

namespace dicemill {
namespace {

/// Puts the portable file in the place of each first #include of it. The driver does the rest of
/// the preprocessing.
std::string with_includes(std::string_view text, const fs::path& folder, std::set<fs::path>& seen) {
  constexpr std::string_view directive = "#include \"";
  std::string whole;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(directive)) {
      whole += line + '\n';
      continue;
    }
    const fs::path name =
        (folder / line.substr(0, line.rfind('"')).substr(directive.size())).lexically_normal();
    if (!seen.insert(name).second) continue;
    for (const PortableFile& file : portable_files()) {
      if (name == file.name) whole += with_includes(file.text, name.parent_path(), seen);
    }
  }
  return whole;
}

std::string self_test_for_opencl(const Model& model) {
  // tally(s, steps, ...) becomes dm_tally_of_steps(s, ...), and exp(...) becomes dm_exp(...).
  std::string expression =
      std::regex_replace(model.expression, std::regex(R"((\w+)\(s, (\w+),)"), "$1_of_$2(s,");
  expression = std::regex_replace(expression, std::regex(R"((\w+)\()"), "dm_$1(");
  const std::string source = fmt::format(R"(
    typedef struct u_Sample {{
      double u_x[2];
      struct {{ double u_load; }} u_in;
      struct {{ double u_{0}; }} u_out;
      struct dm_state* dm_state;
    }} u_Sample;
    static void u_model(u_Sample* sample) {{
      struct dm_state* s = sample->dm_state;
      const double x[] = {{sample->u_x[0], sample->u_x[1]}}, load = sample->u_in.u_load;
      sample->u_out.u_{0} = {1};
    }})",
                                         model.outputs.front(), expression);
  std::set<fs::path> seen;
  // Models are preprocessed without these, which would undo what the executor defines.
  return "#undef __clang__\n#undef __OPENCL_C_VERSION__\n" +
         with_includes(surround(model, "opencl", source + '\n'), "", seen);
}

class BuiltInSelfTest final : public Runner {
 public:
  void set_batch(std::string_view payload) override {
    round_ = decode_round(payload, shape_);
    planner_.set_round(round_);
  }

  Outcome run(Range range) override {
    Reply reply;
    const StrandIndex strands(round_.strands);
    while (range.size() > 0) {
      const StrandPiece piece = strands.first_piece(range);
      run_piece(piece, reply);
      range.begin += piece.samples;
    }
    return {encode(reply)};
  }

 private:
  static constexpr std::size_t axes = 3;

  void run_piece(const StrandPiece& piece, Reply& reply) {
    sums_.assign(shape_.slots, {});
    std::vector<double> points(DM_ROOM_FOR(axes) * DM_LANES);
    std::vector<double> weights(DM_LANES);
    for (std::uint64_t done = 0; done < piece.samples; ++done) {
      address_ = piece.first_address + done;
      const std::uint64_t lane = address_ % DM_LANES;
      if (done == 0 || lane == 0) {
        planner_.make_block(address_ - lane, piece.box, points.data(), weights.data());
      }
      drawn_ = 0;
      weight_ = weights[lane];
      const auto place = [&](std::size_t axis) {
        return placed(axis, points[axis * DM_LANES + lane]);
      };
      const double point[] = {place(0), place(1), place(2)};
      const double term = add(0, evaluate(point[0], point[1], point[2]));
      if (round_.wants_values) reply.values.push_back(term);
    }
    for (std::uint32_t slot = 0; slot < shape_.slots && !round_.wants_values; ++slot) {
      if (sums_[slot].is_empty()) continue;
      const SlotSum sum{piece.strand, slot, sums_[slot]};
      merge_sums(reply.sums, {&sum, 1});
    }
  }

  double placed(std::size_t axis, double coordinate) {
    const auto& [kind, placement] = axes_[axis];
    if (kind == DM_UNIT || axis < placed_axes(round_, axes)) return coordinate;
    const dm_placed result = dm_place(kind, placement, coordinate);
    weight_ *= result.stretch;
    return result.value;
  }

  double evaluate(double u, double v, double load) {
    const double w = 40 * uniform() - 20;
    std::uint64_t mixed = 0;
    // clang-format off
    for (const double value : {
        dm_exp(37 * w), dm_log(u), dm_pow(u, w), dm_sqrt(u), dm_cbrt(v), dm_hypot(v, w), dm_sin(w),
        dm_cos(1e20 * w), dm_tan(v), dm_asin(u), dm_atan2(v, w), dm_tanh(w), dm_erf(w), dm_erfc(w),
        dm_lgamma(w), dm_expm1(w), dm_log1p(u), u * v + w, u / w, u * 1e-310, dm_fmod(w, u), load,
        dm_normal_quantile(uniform()), curve(w)}) {
      // clang-format on
      mixed = (mixed ^ dm_bits(value) ^ mixed >> 29U) * 0x9e3779b97f4a7c15;
    }
    const std::vector<double>& edges = model_.histograms.front().edges.front();
    double step = u;
    while (step < 2) {
      // Slot 0 is the output's, and the last is for all that falls outside the bins.
      const auto above =
          static_cast<std::size_t>(std::ranges::upper_bound(edges, step) - edges.begin());
      add(above == 0 ? edges.size() : above, dm_sinh(w));
      step += uniform();
    }
    return static_cast<double>(mixed >> 11U);
  }

  double uniform() {
    const dm_block128 bits = dm_philox(round_.seed, address_, drawn_ / 2);
    return dm_open_unit(drawn_++ % 2 == 0 ? bits.low : bits.high);
  }

  static double curve(double at) {
    if (at <= -10) return 1;
    if (at < 0) return 1 + 2 * ((at + 10) / 10);
    return at < 7 ? 3 + -5 * (at / 7) : -2;
  }

  /// Returns the weighted value, as a reply holds it.
  double add(std::size_t slot, double value) {
    const double term = dm_weighted(value, weight_);
    if (!std::isfinite(term)) return std::numeric_limits<double>::quiet_NaN();
    sums_[slot].merge(BinnedSum(term));
    return term;
  }

  Model model_ = self_test_model();
  Shape shape_ = Layout(model_).shape;
  std::vector<Axis> axes_ = axes_of(model_);
  Round round_;
  Planner planner_{axes};
  std::vector<BinnedSum> sums_;
  // Of the sample at hand.
  std::uint64_t address_ = 0;
  std::uint64_t drawn_ = 0;
  double weight_ = 0;
};

}  // namespace

std::unique_ptr<Runner> load_built_in_self_test(const std::string& device_id) {
  if (device_id == "cpu") return std::make_unique<BuiltInSelfTest>();
  const Model model = self_test_model();
  return load_opencl_runner(Layout(model).shape, self_test_for_opencl(model), data_of(model),
                            device_id, Specialise::at_once);
}

}  // namespace dicemill
