#include "sampler/samples/draw.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/input/plain_text.hpp"
#include "common/input/setting.hpp"
#include "sampler/job/sweep.hpp"
#include "sampler/rounds/audited_rounds.hpp"
#include "sampler/samples/events.hpp"
#include "sampler/samples/rows.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t most_samples_drawn = 10'000'000'000;
constexpr std::uint64_t most_event_cells = 1 << 27;
constexpr std::uint64_t cells_at_once = 1 << 20;
/// No run gets this far.
constexpr std::uint64_t first_further_address = std::uint64_t{1} << 62U;

/// Gives the rows of one round after another.
class RowSource {
 public:
  RowSource(const Job& job, const MeasuringRounds& each_round, const SampleRequest& request,
            const Backend& backend)
      : model_(job.model),
        keep_going_(request.keep_going),
        backend_(backend),
        host_(model_),
        rounds_(model_, backend),
        columns_(sample_columns(model_)),
        proposal_{.sequence = Sequence::sobol} {
    bool is_last = true;
    each_round([&](Round round) {
      if (std::exchange(is_last, false) && !round.has_variants) proposal_ = round;
      if (model_.is_solver() && round.samples() > 0) stored_.push_back(std::move(round));
      return model_.is_solver();
    });
    std::ranges::reverse(stored_);
    // A lattice's weights serve the means alone, and only in whole powers of two.
    proposal_.lattice = {};
    proposal_.excuses_failures = is_weighted(proposal_);
    Model at_point{.parameters = model_.parameters};
    set_parameters(at_point, values_at(job.sweep, request.point));
    proposal_.seed = job.seed;
    proposal_.parameters.assign(host_.shape().parameters, 0);
    for (std::size_t i = 0; i < at_point.parameters.size(); ++i)
      proposal_.parameters[i] = at_point.parameters[i].value;
  }

  /// At least one row, and at most this many.
  Samples next(std::uint64_t most) {
    Round round = next_round(std::min(most, std::bit_ceil(cells_at_once / columns_.size())));
    round.wants_values = round.wants_raw_values = true;
    RoundCollector collector(host_.shape(), round);
    Shares unused;
    rounds_.evaluate(round, {}, collector, unused, [&](std::uint64_t) { check_wanted(); });
    host_.set_round(std::move(round));
    Samples part{columns_};
    add_rows(part, host_, host_.points_in({0, host_.round().samples()}), collector.result().values);
    return part;
  }

  void wait_for_audits() {
    rounds_.settle(false, [&] {
      check_wanted();
      return true;
    });
  }

 private:
  void check_wanted() const {
    if (!keep_going_() || backend_.is_cancelled()) throw Error("the samples were interrupted");
  }

  Round next_round(std::uint64_t most) {
    if (stored_.empty()) {
      proposal_.strands = {{std::exchange(address_, address_ + most), most}};
      return proposal_;
    }
    Round round = stored_.back();
    round.strands.clear();
    std::vector<Strand>& rest = stored_.back().strands;
    while (most > 0 && !rest.empty()) {
      Strand& strand = rest.back();
      const std::uint64_t count = std::min(most, strand.samples);
      round.strands.push_back({strand.first_address, count, strand.box});
      strand = {strand.first_address + count, strand.samples - count, strand.box};
      most -= count;
      if (strand.samples == 0) rest.pop_back();
    }
    if (rest.empty()) stored_.pop_back();
    return round;
  }

  const Model& model_;
  const std::function<bool()>& keep_going_;
  const Backend& backend_;
  HostModel host_;
  AuditedRounds rounds_;
  std::vector<std::string> columns_;
  Round proposal_;
  /// A solver's rounds. The last is used first.
  std::vector<Round> stored_;
  std::uint64_t address_ = first_further_address;
};

Samples draw_events(const Job& job, const SampleRequest& request, RowSource& rows) {
  const Model& model = job.model;
  const auto output = std::ranges::find(model.outputs, request.unweighted) - model.outputs.begin();
  EventPicker picker(request.count, model.axes() + output,
                     std::ranges::count(model.log_outputs, request.unweighted) > 0, job.seed);
  const std::uint64_t patience = std::max<std::uint64_t>(10'000 * request.count, 100'000'000);
  for (std::uint64_t drawn = 0; !picker.is_done();) {
    if (drawn > patience) {
      throw Error(
          "{} samples gave too few events of {}, which is zero, or far from even under this run's "
          "proposal; run it to a tighter target, or take weighted samples",
          drawn, in_quotes(request.unweighted));
    }
    const Samples part = rows.next(std::max(request.count, drawn / 8));
    picker.add(part);
    drawn += part.rows();
  }
  return picker.take();
}

}  // namespace

void check_request(const Job& job, const SampleRequest& request) {
  const Model& model = job.model;
  if (request.point >= count_points(job.sweep))
    throw InputError("the run has no point {}; choose from 0 to {}", request.point,
                     count_points(job.sweep) - 1);
  if (model.samples_per_call > 0) {
    throw InputError(
        "this run's program prints averages, so there are no single samples; name inputs in its "
        "command, such as {{load}}, or use serve = true");
  }
  const bool has_events = !request.unweighted.empty();
  const std::uint64_t most =
      has_events ? most_event_cells / sample_columns(model).size() : most_samples_drawn;
  if (request.count == 0 || request.count > most)
    throw InputError("the count must be from 1 to {}, not {}", most, request.count);
  if (has_events && std::ranges::count(model.outputs, request.unweighted) == 0) {
    throw InputError("the run has no output {}; {}", in_quotes(request.unweighted),
                     suggestion(request.unweighted, model.outputs));
  }
}

void draw_samples(const Job& job, const MeasuringRounds& rounds, const SampleRequest& request,
                  const Backend& backend, const std::function<void(const Samples&)>& take) {
  RowSource rows(job, rounds, request, backend);
  try {
    if (!request.unweighted.empty()) take(draw_events(job, request, rows));
    for (std::uint64_t left = request.unweighted.empty() ? request.count : 0; left > 0;) {
      const Samples part = rows.next(left);
      left -= part.rows();
      take(part);
    }
    rows.wait_for_audits();
  } catch (const WrongDevice& wrong) {
    throw Error("{}; pause that worker, or make the samples with --local", wrong.finding);
  }
}

}  // namespace dicemill
