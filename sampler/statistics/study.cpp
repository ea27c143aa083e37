#include "sampler/statistics/study.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/base/limits.hpp"
#include "sampler/search/looks.hpp"
#include "sampler/statistics/columns.hpp"
#include "sampler/statistics/hints.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t most_pilot_samples = 1 << 14;
constexpr std::uint64_t most_pilot_values = 1 << 21;
constexpr std::uint64_t most_kept_values = 1 << 15;
constexpr int most_restarts = 40;
/// A grid is refined again only once the measurement is this many times as long.
constexpr std::uint64_t growth_between_moves = 8;
/// Indices take this many times the method's samples if their errors are the larger, and else that
/// many times fewer.
constexpr std::uint64_t lead_of_indices = 16, lag_of_indices = 4;
constexpr std::uint64_t looks_for_a_gap = 16;

/// Unwinds the method, whose samples no longer count once a column has changed.
struct Restart {};

/// The largest error beside its size, of the estimates that can be told from zero.
double worst_relative_error(const std::vector<OutputEstimate>& estimates) {
  double worst = 0;
  for (const OutputEstimate& each : estimates) {
    const double error = each.error.value_or(HUGE_VAL) / each.size.value_or(std::fabs(each.mean));
    if (!each.was_always_zero && (error < 0.3 || each.size)) worst = std::max(worst, error);
  }
  return worst;
}

std::uint64_t first_pilot_for(const Session& session) {
  const Model& model = session.model();
  const bool has_indices = std::ranges::any_of(model.statistics, &Statistics::sensitivity);
  return std::max<std::uint64_t>(looks_for(model, session.sample_cost()) / 4,
                                 has_indices ? samples_for_a_surrogate(model.axes()) : 0);
}

class Study final : public Session {
 public:
  Study(Session& session, std::optional<std::uint64_t> looks)
      : run_(session),
        looks_(looks),
        statistics_(statistics_of(session.model())),
        first_pilot_(pilot_size(first_pilot_for(session))) {}

  void run(const Method& method) {
    for (bool has_ended = false; !has_ended;) {
      try {
        Search& search = search_.emplace(*this, looks_);
        for (auto [grid, leads] : hints_) {
          for (Lead& lead : leads) {
            lead.probe.space = &search.normal_space();
            search.add_hint(std::move(lead));
          }
        }
        method(*this, search);
        has_ended = true;
      } catch (const Restart&) {
        ++restarts_;
        taken_again_ = 0;
        uncounted_ = run_.samples_spent();
        proposal_ = piloted_ = {.sequence = Sequence::sobol};
        piloted_samples_ = 0;
      }
    }
    // What is too little for a round of the method may do for the indices.
    while (indices_ && !latest_.outputs.empty() && extend_indices()) run_.report(findings());
  }

  [[nodiscard]] const Model& model() const override { return run_.model(); }
  [[nodiscard]] const Shape& shape() const override { return run_.shape(); }
  [[nodiscard]] std::uint64_t seed() const override { return run_.seed(); }
  [[nodiscard]] SampleCost sample_cost() const override { return run_.sample_cost(); }
  [[nodiscard]] bool underflows() const override { return run_.underflows(); }
  [[nodiscard]] std::uint64_t samples_spent() const override {
    return run_.samples_spent() - uncounted_;
  }
  [[nodiscard]] std::uint64_t samples_left() const override {
    return run_.samples_left() - (columns_ ? 0 : std::min(first_pilot_, run_.samples_left()));
  }
  std::uint64_t fresh_addresses(std::uint64_t count) override {
    if (!columns_) return first_addresses_.emplace_back(count, run_.fresh_addresses(count)).second;
    // After a restart the method begins with the same points, which a solver need not be called
    // for.
    if (taken_again_ < first_addresses_.size() && first_addresses_[taken_again_].first == count)
      return first_addresses_[taken_again_++].second;
    return run_.fresh_addresses(count);
  }
  void explain(const std::string& method, const std::string& reason) override {
    run_.explain(method, reason);
  }
  void keep_alive() override { run_.keep_alive(); }

  RoundResult evaluate(Round& round) override {
    if (!columns_) begin(round);
    round.constants = columns_->constants();
    RoundResult result = run_.evaluate(round);
    for (std::size_t i = 0; i < result.strands.size(); ++i)
      columns_->sum_grids(result.strands[i], round.strands[i].samples);
    if (!round.wants_values && round.boxes.empty()) proposal_ = round;
    return result;
  }

  void report(Findings of_columns) override {
    latest_ = std::move(of_columns);
    curves_ = columns_->curves(latest_);
    if (may_restart() && (shift_logarithms() || approach_quantiles())) throw Restart{};
    Findings found = findings();
    while (indices_ && are_indices_behind(found) && extend_indices())
      run_.report(found = findings());
    run_.report(std::move(found));
    if (may_restart() && refine_grids()) throw Restart{};
  }

 private:
  [[nodiscard]] std::uint64_t pilot_size(std::uint64_t wanted) const {
    const std::uint64_t most = std::min(most_pilot_samples, most_pilot_values / shape().outputs);
    return std::bit_floor(
        std::min(std::clamp<std::uint64_t>(wanted, 64, most), run_.samples_left() / 8));
  }

  /// The first pilot takes the points that the method is about to measure with, so that a solver is
  /// called for them only once. The run file keeps its first round, for the report.
  void begin(const Round& first) {
    std::vector<std::uint64_t> starts;
    for (const Strand& strand : first.strands) {
      if (first.boxes.empty() && strand.first_address % limits::addresses_per_scramble == 0)
        starts.push_back(strand.first_address);
    }
    if (starts.empty()) starts = {fresh_addresses(limits::addresses_per_scramble)};
    starts.resize(std::min<std::size_t>(starts.size(), first_pilot_));
    Pilot pilot;
    std::uint64_t done = 0;
    const std::uint64_t kept = std::min(limits::kept_samples, most_kept_values / shape().outputs);
    for (const std::uint64_t samples : {std::min(kept, first_pilot_), first_pilot_}) {
      const std::uint64_t length = starts.empty() ? 0 : std::bit_floor(samples / starts.size());
      if (length <= done) continue;
      Round round{.sequence = first.sequence};
      for (const std::uint64_t start : starts)
        round.strands.push_back({start + done, length - done});
      pilot.add(run_, std::move(round));
      done = length;
    }
    columns_.emplace(model(), pilot);
    moved_at_.resize(columns_->grids().size());
    uncounted_ = run_.samples_spent();
    piloted_samples_ = pilot.size();
    if (auto units = columns_->sensitivity_units(); !units.empty())
      indices_.emplace(run_, std::move(units), pilot);
  }

  [[nodiscard]] Findings findings() const {
    return columns_->findings(latest_, curves_, indices_ ? &*indices_ : nullptr,
                              latest_.samples >= looks_for_a_gap * search_->looks_wanted());
  }

  [[nodiscard]] bool are_indices_behind(const Findings& found) const {
    std::vector<OutputEstimate> indices, others;
    const std::size_t own = model().outputs.size();
    for (std::size_t i = 0; i < found.outputs.size(); ++i)
      (i >= own && !statistics_[i - own].input.empty() ? indices : others)
          .push_back(found.outputs[i]);
    const std::uint64_t method = run_.samples_spent() - indices_->calls();
    // A small budget must leave the other estimates enough for an error bar.
    const bool has_enough =
        latest_.samples >= std::min(limits::fewest_samples, run_.samples_left() / 4);
    const bool lead = has_enough && !found.is_provisional &&
                      worst_relative_error(indices) > worst_relative_error(others);
    return lead ? indices_->calls() < lead_of_indices * method
                : lag_of_indices * indices_->calls() < method;
  }

  bool extend_indices() {
    const std::uint64_t before = run_.samples_spent();
    const bool has_grown = indices_->extend(columns_->constants());
    uncounted_ += run_.samples_spent() - before;
    return has_grown;
  }

  /// A new start must get well past where this one is.
  [[nodiscard]] bool may_restart() const {
    return restarts_ < most_restarts && run_.samples_left() >= 3 * samples_spent();
  }

  /// A shift is slow to fall: a low mean may be that of a method which has yet to reach the peak.
  bool shift_logarithms() {
    if (search_->is_first_due()) return false;
    bool has_moved = false;
    for (auto& [output, shift] : columns_->shifts()) {
      const double measured = dm_log(latest_.outputs[output].mean);
      double rise = std::max(measured, search_->log_size(output)) - DM_LOG_MEAN;
      if (rise <= -most_log_fall) {
        rise = measured + dm_squeezed_away(measured) - DM_LOG_MEAN;
      } else if (rise <= most_log_rise) {
        continue;
      }
      if (!std::isfinite(rise)) continue;
      shift += rise;
      has_moved = true;
    }
    return has_moved;
  }

  Pilot fresh_pilot() {
    piloted_ = proposal_;
    piloted_samples_ = latest_.samples;
    const std::uint64_t samples = pilot_size(latest_.samples);
    piloted_.seed = seed();
    piloted_.strands = {{fresh_addresses(limits::addresses_per_scramble), samples}};
    Pilot pilot;
    if (samples > 0) pilot.add(run_, piloted_);
    return pilot;
  }

  /// A proposal that serves one tail also reaches a good way further out, where the next centre is
  /// put. So a remote quantile is reached in a few steps.
  bool approach_quantiles() {
    const bool may_see_more = proposal_.map.lines != piloted_.map.lines ||
                              proposal_.mixture.numbers != piloted_.mixture.numbers ||
                              latest_.samples >= growth_between_moves * piloted_samples_;
    if (!may_see_more || std::ranges::none_of(curves_, &TailCurve::is_off_centre)) return false;
    const Pilot pilot = fresh_pilot();
    bool has_moved = false;
    for (std::size_t i = 0; i < curves_.size(); ++i) {
      QuantileGrid& grid = columns_->grids()[i];
      if (!curves_[i].is_off_centre()) continue;
      const std::vector<WeightedValue> sorted = pilot.sorted(grid.column().source);
      if (!grid.move_by_pilot(sorted, curves_[i])) continue;
      hints_[i] = hints_for(grid, sorted, piloted_, search_->normal_space());
      has_moved = true;
    }
    return has_moved;
  }

  /// Whether more of an error is due to where a grid lies than to chance.
  [[nodiscard]] bool is_coarse(std::size_t index) const {
    const TailCurve& curve = curves_[index];
    const std::optional<Distance> quantile = curve.quantile();
    if (!quantile || quantile->is_doubtful || !std::isfinite(quantile->noise)) return false;
    if (quantile->coarseness > quantile->noise || curve.is_off_centre()) return true;
    const std::optional<Distance> shortfall = curve.shortfall();
    return shortfall && shortfall->coarseness > shortfall->noise;
  }

  bool refine_grids() {
    bool is_due = false;
    for (std::size_t i = 0; i < curves_.size(); ++i)
      is_due |= latest_.samples >=
                    std::max(growth_between_moves * moved_at_[i], limits::fewest_samples) &&
                is_coarse(i);
    if (!is_due) return false;
    const Pilot pilot = fresh_pilot();
    for (std::size_t i = 0; i < curves_.size(); ++i) {
      const std::optional<Distance> quantile = curves_[i].quantile();
      if (!quantile || !std::isfinite(quantile->noise)) continue;
      QuantileGrid& grid = columns_->grids()[i];
      grid.move_to(*quantile, pilot.sorted(grid.column().source), curves_[i]);
      moved_at_[i] = std::max(moved_at_[i], latest_.samples);
    }
    return true;
  }

  Session& run_;
  std::optional<std::uint64_t> looks_;
  std::vector<Statistic> statistics_;
  std::uint64_t first_pilot_;
  std::optional<Search> search_;
  std::optional<Columns> columns_;
  std::optional<SobolIndices> indices_;

  /// The run's samples that are not those of the method since its last start.
  std::uint64_t uncounted_ = 0;
  int restarts_ = 0;
  /// The counts and addresses of the method's first measurement.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> first_addresses_;
  std::size_t taken_again_ = SIZE_MAX;
  Findings latest_;
  std::vector<TailCurve> curves_;
  /// The measurement's, now and at the last pilot, and its samples then.
  Round proposal_{.sequence = Sequence::sobol}, piloted_;
  std::uint64_t piloted_samples_ = 0;
  /// For each grid, the samples that it was last refined by.
  std::vector<std::uint64_t> moved_at_;
  std::map<std::size_t, std::vector<Lead>> hints_;
};

}  // namespace

void run_study(Session& session, std::optional<std::uint64_t> looks, const Method& method) {
  Study(session, looks).run(method);
}

}  // namespace dicemill
