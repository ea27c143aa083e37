#include "programs/runners/points_runner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "kernels/host_model.hpp"
#include "kernels/portable/digits.h"
#include "programs/process/server.hpp"
#include "programs/runners/points_answer.hpp"
#include "programs/runners/server_probe.hpp"
#include "programs/stream.hpp"

namespace dicemill {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ServedHistogram, name, edges, first_slot)

namespace {

// In a request with its answer: enough to keep a GPU busy.
constexpr std::uint64_t most_numbers_at_once = 1U << 20U;
constexpr std::size_t most_coordinates_told = 16;
// How much a program tallies is known only from its answers, so its batches start small.
constexpr std::uint64_t first_points_with_tallies = 16;
constexpr std::uint64_t most_tallies_at_once = 1U << 18U;
// A program that reports is our own Python server, which seeds each point itself. Its probes can
// find little, so they get only this much of its time, however slow it is.
constexpr double first_seconds_for_probes = 0.2;
constexpr double share_of_time_for_probes = 0.01;
constexpr double calls_per_probed_point = 3;
// A group is small enough for a program's arrays to stay in the cache, and for its round to be
// shared among many cores.
constexpr std::uint64_t largest_group = 4096;
constexpr std::uint64_t largest_group_with_tallies = 1024;
constexpr std::uint64_t fewest_groups = 32;

/// The program has failed at a point and is still well, so no other host would do better.
class ReportedFailure : public Error {
 public:
  using Error::Error;
};

template <typename Named>
std::vector<std::string> names_of(const std::vector<Named>& things) {
  std::vector<std::string> names;
  names.reserve(things.size());
  for (const Named& thing : things) names.push_back(thing.name);
  return names;
}

class PointsRunner final : public Runner {
 public:
  PointsRunner(const nlohmann::json& manifest, ProgramContext place)
      : place_(std::move(place)),
        command_(manifest.at("command")),
        parameters_(manifest.at("parameters")),
        inputs_(manifest.at("inputs")),
        outputs_(manifest.at("outputs")),
        histograms_(manifest.value("histograms", std::vector<ServedHistogram>())),
        model_(manifest.at("model").get<std::vector<double>>()),
        shape_{model_.shape().axes, parameters_.size(), outputs_.size(), outputs_.size(),
               model_.shape().timeout_seconds},
        most_points_(most_numbers_at_once / (shape_.axes + shape_.outputs + 1) + 1),
        variant_(manifest.at("variant")),
        has_variants_(manifest.at("variants") > 1),
        probe_(
            shape_,
            [this](const auto& coordinates, const auto& seeds) {
              const std::vector<bool> all(seeds.size(), true);
              return ask({.coordinates = coordinates, .seeds = seeds, .are_excused = all}).values;
            },
            [this] { server_->stop(); }) {}

  void set_batch(std::string_view payload) override {
    ProgramBatch batch = decode_program_batch(payload, model_.shape());
    if (has_variants_) {
      uniform_points_ = references_of({.seed = batch.round.seed});
      proposed_points_ = batch.round.boxes.empty() ? references_of(batch.round) : ModelPoints{};
    }
    model_.set_round(std::move(batch.round));
    probe_share_ = batch.probe.share;
    round_size_ = model_.round().samples();
    group_ = {};

    PlaceholderValues values = placeholders_of(place_);
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      values.emplace(parameters_[i], fmt::format("{}", model_.round().parameters[i]));
    }
    auto arguments = filled_command(command_, values);
    if (server_ && server_->arguments() == arguments) return;
    const auto tallied = names_of(histograms_);
    server_ = std::make_unique<Server>(
        place_, Server::Setup{std::move(arguments),
                              {fmt::format("DICEMILL_PARAMETERS={}", fmt::join(parameters_, ",")),
                               fmt::format("DICEMILL_INPUTS={}", fmt::join(inputs_, ",")),
                               fmt::format("DICEMILL_HISTOGRAMS={}", fmt::join(tallied, ","))},
                              points_greeting,
                              shape_.timeout_seconds});
  }

  Outcome run(Range range) override {
    Reply reply;
    report_ = {.variant = variant_};
    try {
      evaluate_in_parts(range, reply);
      probe(range);
    } catch (const ReportedFailure& failure) {
      report_.failure = failure.what();
    }
    return {.result = encode(reply, report_), .loading_seconds = server_->take_starting_seconds()};
  }

 private:
  void evaluate_in_parts(Range range, Reply& reply) {
    while (range.size() > 0) {
      const std::uint64_t most = std::min(most_points_, most_points_for_tallies_);
      Range part{range.begin, range.begin + std::min(range.size(), most)};
      Range asked = part;
      try {
        if (server_->wants_groups()) asked = group_of(range.begin);
        part.end = std::min(range.end, asked.end);
        evaluate(part, asked, reply);
      } catch (const ServerError& error) {
        recover(part, asked, error, reply);
      }
      range.begin = part.end;
    }
  }

  /// This follows from the round alone, so that it is the same however the round is shared out.
  [[nodiscard]] Range group_of(std::uint64_t item) const {
    const std::uint64_t most =
        std::min(most_points_, histograms_.empty() ? largest_group : largest_group_with_tallies);
    const std::uint64_t size =
        std::bit_floor(std::clamp<std::uint64_t>(round_size_ / fewest_groups, 1, most));
    const std::uint64_t begin = item - item % size;
    return {begin, std::min(begin + size, round_size_)};
  }

  ModelPoints references_of(Round proposal) {
    proposal.sequence = Sequence::random;
    proposal.lattice = {};
    proposal.strands = {{0, probe_points}};
    model_.set_round(std::move(proposal));
    return model_.points_in({0, probe_points});
  }

  /// Each range gets its share of the round's probes, so each variant gets that of its work.
  void probe(Range range) {
    const auto probes_before = [&](std::uint64_t item) {
      return static_cast<std::uint64_t>(static_cast<double>(item) * probe_share_);
    };
    const std::uint64_t due = probes_before(range.end) - probes_before(range.begin);
    if (due == 0 || most_points_ < 2 || has_failed_probe_) return;
    std::uint64_t count = std::clamp<std::uint64_t>(due, 2, most_points_);
    if (reports_) count = affordable_probes(std::min(count, most_points_for_tallies_));
    if (count == 0) return;
    report_.probed = reports_ ? count : std::max(due, count);
    const Range probed{range.begin, range.begin + std::min(count, range.size())};
    try {
      probe_.test_independence(model_.points_in(probed).coordinates, count, report_);
      const auto measure = [&](const ModelPoints& points) {
        return probe_.measure(points.coordinates, points.weights, probes_before(range.begin),
                              count);
      };
      report_.at_uniform_points = measure(uniform_points_);
      report_.at_proposed_points = measure(proposed_points_);
    } catch (const ServerError&) {
      // Which points are probed depends on the pool, so only the round's own may end a run.
      has_failed_probe_ = true;
    }
  }

  std::uint64_t affordable_probes(std::uint64_t wanted) {
    const double each = calls_per_probed_point * seconds_per_point_;
    const double count =
        std::floor(std::min(seconds_for_probes_ / each, static_cast<double>(wanted)));
    if (!(count >= 2)) return 0;
    seconds_for_probes_ -= count * each;
    return static_cast<std::uint64_t>(count);
  }

  /// After a batch has failed. Only a point at a time can a crash be traced, or a timeout be
  /// judged.
  void recover(Range batch, Range asked, const ServerError& error, Reply& reply) {
    if (asked.size() == 1 || error.when == ServerError::When::starting)
      return excuse(batch.begin, error, reply);
    bool has_excused = false;
    for (std::uint64_t item = batch.begin; item < batch.end; ++item) {
      try {
        evaluate({item, item + 1}, {item, item + 1}, reply);
      } catch (const ServerError& own) {
        excuse(item, own, reply);
        has_excused = true;
      }
    }
    if (has_excused) return;
    if (error.when != ServerError::When::out_of_time) {
      if (asked.size() > batch.size()) return;  // the point at fault may be in another range
      throw ItemError(batch.begin, fmt::format("in a batch of {} points, which it takes singly, {}",
                                               batch.size(), error.what()));
    }
    most_points_ = asked.size() / 2;
  }

  /// Leaves out a point on which the program failed, or throws if the round does not allow that.
  void excuse(std::uint64_t item, const ServerError& error, Reply& reply) {
    if (error.when == ServerError::When::starting ||
        !model_.points_in({item, item + 1}).are_excused.front())
      blame(item, error);
    if (!model_.round().wants_values) return;
    reply.values.insert(reply.values.end(), model_.shape().outputs,
                        std::numeric_limits<double>::quiet_NaN());
  }

  [[noreturn]] void blame(std::uint64_t item, const ServerError& error) {
    if (error.when == ServerError::When::starting) throw ItemError(item, error.what());
    throw ItemError(item, at_point(item, error.what()));
  }

  std::string at_point(std::uint64_t item, std::string_view what) {
    const ModelPoints point = model_.points_in({item, item + 1});
    const std::span told(point.coordinates.data(), std::min(shape_.axes, most_coordinates_told));
    return fmt::format("at the point ({}{}) with seed {}, {}", fmt::join(told, ", "),
                       told.size() < shape_.axes ? ", ..." : "", point.seeds[0], what);
  }

  PointsAnswer ask(const ModelPoints& points) {
    reports_ = server_->reports();
    if (!reports_ && !histograms_.empty()) {
      server_->fail(
          "cannot tally in histograms, since it greets with points1; make each bin an output",
          ServerError::When::starting);
    }
    const TimePoint start = Clock::now();
    server_->ask(request_for(points));
    const std::string_view bytes = server_->answer();
    seconds_per_point_ =
        in_seconds(Clock::now() - start) / static_cast<double>(points.seeds.size());
    try {
      return reports_
                 ? read_reporting_answer(bytes, points.seeds.size(), shape_.outputs, histograms_)
                 : read_plain_answer(bytes, points.seeds.size() * shape_.outputs);
    } catch (const Error& error) {
      server_->fail(error.what());
    }
  }

  void add_moments(std::vector<double> values, const ModelPoints& points) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double weighted = dm_weighted(values[i], points.weights[i / shape_.outputs]);
      values[i] = std::isfinite(weighted) ? weighted : 0;
    }
    std::span<const double> rest = values;
    for (const StrandPiece& piece : points.pieces) {
      std::vector<Moments>& moments =
          report_.in_boxes[model_.round().boxes.empty() ? 0 : piece.box];
      for (std::uint64_t i = 0; i < piece.samples; ++i, rest = rest.subspan(shape_.outputs))
        add_sample(moments, rest.first(shape_.outputs));
    }
  }

  PointsAnswer answer_for(Range range, const ModelPoints& points) {
    PointsAnswer answer = ask(points);
    if (answer.failed_point)
      throw ReportedFailure("{}", at_point(range.begin + *answer.failed_point, answer.failure));
    seconds_for_probes_ +=
        share_of_time_for_probes * seconds_per_point_ * static_cast<double>(range.size());
    if (!histograms_.empty()) {
      const std::uint64_t fitting =
          most_tallies_at_once * range.size() / (answer.tallies.size() + 1);
      most_points_for_tallies_ = std::clamp<std::uint64_t>(
          fitting, 1, std::min(most_points_, 8 * most_points_for_tallies_));
    }
    return answer;
  }

  /// The next range often lies in the same group, so its answer is kept.
  PointsAnswer answer_within(Range group, Range range) {
    if (group != group_) {
      group_answer_ = answer_for(group, model_.points_in(group));
      group_ = group;
    }
    return part_of(group_answer_, {range.begin - group.begin, range.end - group.begin},
                   shape_.outputs);
  }

  /// The program is asked for `asked`, which holds `range`. A ServerError leaves the reply as it
  /// was.
  void evaluate(Range range, Range asked, Reply& reply) {
    const ModelPoints points = model_.points_in(range);
    PointsAnswer answer = asked == range ? answer_for(range, points) : answer_within(asked, range);
    const Reply more = model_.reply_to(points, answer.values, answer.tallies);
    if (more.fault) refuse(*more.fault);
    reply.values.insert(reply.values.end(), more.values.begin(), more.values.end());
    merge_sums(reply.sums, more.sums);
    if (has_variants_) add_moments(std::move(answer.values), points);
  }

  [[nodiscard]] std::string request_for(const ModelPoints& points) const {
    std::string request;
    const auto add = [&](const auto& words) {
      request.append(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(double));
    };
    add(std::array<std::uint64_t, 4>{points.seeds.size(), shape_.axes, shape_.parameters,
                                     shape_.outputs});
    add(std::span(model_.round().parameters).first(shape_.parameters));
    add(points.coordinates);
    add(points.seeds);
    if (reports_)
      add(std::vector<std::uint64_t>(points.are_excused.begin(), points.are_excused.end()));
    return request;
  }

  [[nodiscard]] std::string describe(const dm_fault& cause) const {
    const double value = cause.first;
    const auto output = static_cast<std::size_t>(cause.which);
    if (cause.kind == DM_BAD_TALLY) return "tallied at NaN, or with a weight that is not finite";
    if (output >= outputs_.size()) return "gave a number too large for its statistics";
    return fmt::format("gave {} for the output '{}'{}",
                       std::isnan(value) ? "NaN" : fmt::format("{}", value), outputs_[output],
                       std::isfinite(value) ? ", which is infinite once weighted" : "");
  }

  [[noreturn]] void refuse(const Fault& fault) {
    if (reports_) throw ReportedFailure("{}", at_point(fault.item, "it " + describe(fault.cause)));
    try {
      server_->fail(describe(fault.cause));
    } catch (const ServerError& error) {
      blame(fault.item, error);
    }
  }

  ProgramContext place_;
  std::vector<std::string> command_, parameters_, inputs_, outputs_;
  std::vector<ServedHistogram> histograms_;
  HostModel model_;
  /// As the program sees it, with no columns.
  Shape shape_;
  std::uint64_t most_points_;
  std::uint64_t most_points_for_tallies_ =
      histograms_.empty() ? most_points_ : first_points_with_tallies;
  std::size_t variant_;
  bool has_variants_;
  ServerProbe probe_;
  /// Empty if there is no other variant to compare with.
  ModelPoints uniform_points_, proposed_points_;
  bool has_failed_probe_ = false;
  bool reports_ = false;
  /// In the last batch.
  double seconds_per_point_ = 0;
  double seconds_for_probes_ = first_seconds_for_probes;

  std::uint64_t round_size_ = 0;
  Range group_;
  PointsAnswer group_answer_;

  double probe_share_ = 0;
  /// Of the range under way.
  ProbeReport report_;
  std::unique_ptr<Server> server_;
};

}  // namespace

std::string points_manifest(const Model& model, std::size_t variant) {
  const std::vector<std::string>& command = model.programs.at(variant).command;
  check_serving_command(command, names_of(model.parameters));
  const std::vector<std::string> axes = axis_names(model);
  return nlohmann::json{{"kind", "points v2"},
                        {"command", command},
                        {"variant", variant},
                        {"variants", model.programs.size()},
                        {"model", HostModel(model).packed()},
                        {"parameters", names_of(model.parameters)},
                        {"inputs", std::span(axes).subspan(model.bounds.size())},
                        {"outputs", model.outputs},
                        {"histograms", served_histograms(model)}}
      .dump();
}

std::unique_ptr<Runner> load_points_runner(const std::string& manifest,
                                           const ProgramContext& place) {
  return std::make_unique<PointsRunner>(nlohmann::json::parse(manifest), place);
}

}  // namespace dicemill
