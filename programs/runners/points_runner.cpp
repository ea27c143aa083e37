#include "programs/runners/points_runner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "kernels/layout.hpp"
#include "kernels/points.hpp"
#include "kernels/portable/digits.h"
#include "programs/process/server.hpp"
#include "programs/runners/server_probe.hpp"
#include "programs/stream.hpp"

namespace dicemill {
namespace {

// In a request with its answer: enough to keep a GPU busy.
constexpr std::uint64_t most_numbers_at_once = 1U << 20U;
constexpr std::size_t most_coordinates_told = 16;

/// Samples of one round, as the program gets them.
struct ServedPoints {
  std::vector<StrandPiece> pieces;
  std::vector<double> coordinates;
  std::vector<double> weights;
  std::vector<std::uint64_t> seeds;
  std::vector<bool> are_excused;
};

class PointsRunner final : public Runner {
 public:
  PointsRunner(const nlohmann::json& manifest, ProgramContext place)
      : place_(std::move(place)),
        command_(manifest.at("command")),
        parameters_(manifest.at("parameters")),
        inputs_(manifest.at("inputs")),
        outputs_(manifest.at("outputs")),
        shape_{manifest.at("axes").size(), parameters_.size(), outputs_.size(), outputs_.size(),
               manifest.at("timeout")},
        planner_(shape_.axes),
        block_(DM_ROOM_FOR(shape_.axes) * DM_LANES),
        most_points_(most_numbers_at_once / (shape_.axes + shape_.outputs + 1) + 1),
        variant_(manifest.at("variant")),
        has_variants_(manifest.at("variants") > 1),
        probe_(
            shape_,
            [this](const auto& coordinates, const auto& seeds) {
              return ask({.coordinates = coordinates, .seeds = seeds});
            },
            [this] { server_->stop(); }) {
    for (const auto& axis : manifest.at("axes")) {
      axes_.push_back({axis.at(0), {axis.at(1), axis.at(2), axis.at(3), axis.at(4)}});
    }
  }

  void set_batch(std::string_view payload) override {
    ProgramBatch batch = decode_program_batch(payload, shape_);
    if (has_variants_) {
      uniform_points_ = references_of({.seed = batch.round.seed});
      proposed_points_ = batch.round.boxes.empty() ? references_of(batch.round) : ServedPoints{};
    }
    use_round(std::move(batch.round));
    probe_share_ = batch.probe.share;

    PlaceholderValues values = placeholders_of(place_);
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      values.emplace(parameters_[i], fmt::format("{}", round_.parameters[i]));
    }
    auto arguments = filled_command(command_, values);
    if (server_ && server_->arguments() == arguments) return;
    server_ = std::make_unique<Server>(
        place_, Server::Setup{std::move(arguments),
                              {fmt::format("DICEMILL_PARAMETERS={}", fmt::join(parameters_, ",")),
                               fmt::format("DICEMILL_INPUTS={}", fmt::join(inputs_, ","))},
                              points_greeting,
                              shape_.timeout_seconds});
  }

  Outcome run(Range range) override {
    Reply reply;
    report_ = {.variant = variant_};
    const Range whole = range;
    while (range.size() > 0) {
      const Range part{range.begin, range.begin + std::min(range.size(), most_points_)};
      try {
        evaluate(part, reply);
      } catch (const ServerError& error) {
        recover(part, error, reply);
      }
      range.begin = part.end;
    }
    probe(whole);
    return {.result = encode(reply, report_), .loading_seconds = server_->take_starting_seconds()};
  }

 private:
  void use_round(Round round) {
    round_ = std::move(round);
    strands_ = StrandIndex(round_.strands);
    planner_.set_round(round_);
  }

  ServedPoints references_of(Round proposal) {
    proposal.sequence = Sequence::random;
    proposal.strands = {{0, probe_points}};
    use_round(std::move(proposal));
    return points_in({0, probe_points});
  }

  /// Each range gets its share of the round's probes, so each variant gets that of its work.
  void probe(Range range) {
    const auto probes_before = [&](std::uint64_t item) {
      return static_cast<std::uint64_t>(static_cast<double>(item) * probe_share_);
    };
    const std::uint64_t due = probes_before(range.end) - probes_before(range.begin);
    if (due == 0 || most_points_ < 2 || has_failed_probe_) return;
    const std::uint64_t count = std::clamp<std::uint64_t>(due, 2, most_points_);
    report_.probed = std::max(due, count);
    const Range probed{range.begin, range.begin + std::min(count, range.size())};
    try {
      probe_.test_independence(points_in(probed).coordinates, count, report_);
      const auto measure = [&](const ServedPoints& points) {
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

  /// After a batch has failed. Only a point at a time can a crash be traced, or a timeout be
  /// judged.
  void recover(Range batch, const ServerError& error, Reply& reply) {
    if (batch.size() == 1 || error.when == ServerError::When::starting)
      return excuse(batch.begin, error, reply);
    bool has_excused = false;
    for (std::uint64_t item = batch.begin; item < batch.end; ++item) {
      try {
        evaluate({item, item + 1}, reply);
      } catch (const ServerError& own) {
        excuse(item, own, reply);
        has_excused = true;
      }
    }
    if (has_excused) return;
    if (error.when != ServerError::When::out_of_time) {
      throw ItemError(batch.begin, fmt::format("in a batch of {} points, which it takes singly, {}",
                                               batch.size(), error.what()));
    }
    most_points_ = batch.size() / 2;
  }

  /// Leaves out a point on which the program failed, or throws if the round does not allow that.
  void excuse(std::uint64_t item, const ServerError& error, Reply& reply) {
    if (error.when == ServerError::When::starting ||
        !points_in({item, item + 1}).are_excused.front())
      blame(item, error);
    if (!round_.wants_values) return;
    reply.values.insert(reply.values.end(), shape_.outputs,
                        std::numeric_limits<double>::quiet_NaN());
  }

  [[noreturn]] void blame(std::uint64_t item, const ServerError& error) {
    if (error.when == ServerError::When::starting) throw ItemError(item, error.what());
    const ServedPoints point = points_in({item, item + 1});
    const std::span told(point.coordinates.data(), std::min(shape_.axes, most_coordinates_told));
    throw ItemError(
        item, fmt::format("at the point ({}{}) with seed {}, {}", fmt::join(told, ", "),
                          told.size() < shape_.axes ? ", ..." : "", point.seeds[0], error.what()));
  }

  /// The points' outputs, unweighted.
  std::vector<double> ask(const ServedPoints& points) {
    server_->ask(request_for(points));
    const std::string_view answer = server_->answer();
    std::vector<double> values(points.seeds.size() * shape_.outputs);
    if (answer.size() != values.size() * sizeof(double)) {
      server_->fail(
          fmt::format("answered with {} bytes in place of {}: 8 for each output of each point",
                      answer.size(), values.size() * sizeof(double)));
    }
    std::memcpy(values.data(), answer.data(), answer.size());
    return values;
  }

  void add_moments(std::span<const double> values, const std::vector<StrandPiece>& pieces) {
    for (const StrandPiece& piece : pieces) {
      std::vector<Moments>& moments = report_.in_boxes[round_.boxes.empty() ? 0 : piece.box];
      for (std::uint64_t i = 0; i < piece.samples; ++i, values = values.subspan(shape_.outputs)) {
        add_sample(moments, values.first(shape_.outputs));
      }
    }
  }

  /// A ServerError leaves the reply as it was.
  void evaluate(Range range, Reply& reply) {
    const ServedPoints points = points_in(range);
    std::vector<double> values = ask(points);
    weigh(values, points, range.begin);
    if (round_.wants_values) {
      reply.values.insert(reply.values.end(), values.begin(), values.end());
    } else {
      merge_sums_of(values, points.pieces, reply.sums);
    }
    if (has_variants_) add_moments(values, points.pieces);
  }

  ServedPoints points_in(Range range) {
    ServedPoints points;
    while (range.size() > 0) {
      const StrandPiece piece = points.pieces.emplace_back(strands_.first_piece(range));
      for (std::uint64_t done = 0; done < piece.samples;) {
        done += add_block(points, piece.first_address + done, piece.samples - done, piece.box);
      }
      range.begin += piece.samples;
    }
    return points;
  }

  /// Adds samples from this address to the end of its block at most, and returns how many.
  std::uint64_t add_block(ServedPoints& points, std::uint64_t address, std::uint64_t wanted,
                          std::uint64_t box) {
    const std::uint64_t first = address % DM_LANES;
    const std::uint64_t end = std::min<std::uint64_t>(DM_LANES, first + wanted);
    std::array<double, DM_LANES> weights{};
    planner_.make_block(address - first, box, block_.data(), weights.data());
    const dm_plan& plan = planner_.plan_for(address, box);
    const std::size_t placed_already = placed_axes(round_, axes_.size());
    for (std::uint64_t lane = first; lane < end; ++lane) {
      for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        const dm_placed placed = dm_place(axis < placed_already ? DM_UNIT : axes_[axis].kind,
                                          axes_[axis].placement, block_[axis * DM_LANES + lane]);
        points.coordinates.push_back(placed.value);
        weights[lane] *= placed.stretch;
      }
      points.weights.push_back(weights[lane]);
      points.are_excused.push_back(dm_is_excused(&plan, block_.data(), static_cast<int>(lane)) !=
                                   0);
      points.seeds.push_back(dm_philox(round_.seed, address - first + lane, 0).low >> 1U);
    }
    return end - first;
  }

  [[nodiscard]] std::string request_for(const ServedPoints& points) const {
    std::string request;
    const auto add = [&](const auto& words) {
      request.append(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(double));
    };
    add(std::array<std::uint64_t, 4>{points.seeds.size(), shape_.axes, shape_.parameters,
                                     shape_.outputs});
    add(round_.parameters);
    add(points.coordinates);
    add(points.seeds);
    return request;
  }

  void weigh(std::vector<double>& values, const ServedPoints& points, std::uint64_t first_item) {
    for (std::size_t sample = 0; sample < points.weights.size(); ++sample) {
      for (std::size_t output = 0; output < shape_.outputs; ++output) {
        double& value = values[sample * shape_.outputs + output];
        const double weighted = dm_weighted(value, points.weights[sample]);
        if (std::isfinite(weighted)) {
          value = weighted;
        } else {
          if (!points.are_excused[sample]) refuse(first_item + sample, output, value);
          value = round_.wants_values ? std::numeric_limits<double>::quiet_NaN() : 0;
        }
      }
    }
  }

  [[noreturn]] void refuse(std::uint64_t item, std::size_t output, double value) {
    try {
      server_->fail(fmt::format(
          "gave {} for the output '{}'{}", std::isnan(value) ? "NaN" : fmt::format("{}", value),
          outputs_[output], std::isfinite(value) ? ", which is infinite once weighted" : ""));
    } catch (const ServerError& error) {
      blame(item, error);
    }
  }

  void merge_sums_of(const std::vector<double>& values, const std::vector<StrandPiece>& pieces,
                     std::vector<SlotSum>& sums) const {
    std::vector<SlotSum> more;
    for (const StrandPiece& piece : pieces) {
      const std::uint64_t first = piece.first_item - pieces.front().first_item;
      more.clear();
      for (std::uint32_t output = 0; output < shape_.outputs; ++output) {
        BinnedSum sum;
        for (std::uint64_t sample = first; sample < first + piece.samples; ++sample) {
          sum.merge(BinnedSum(values[sample * shape_.outputs + output]));
        }
        if (!sum.is_empty()) more.push_back({piece.strand, output, sum});
      }
      merge_sums(sums, more);
    }
  }

  ProgramContext place_;
  std::vector<std::string> command_, parameters_, inputs_, outputs_;
  Shape shape_;
  std::vector<Axis> axes_;
  Planner planner_;
  std::vector<double> block_;
  std::uint64_t most_points_;
  std::size_t variant_;
  bool has_variants_;
  ServerProbe probe_;
  /// Empty if there is no other variant to compare with.
  ServedPoints uniform_points_, proposed_points_;
  bool has_failed_probe_ = false;

  Round round_;
  StrandIndex strands_;
  double probe_share_ = 0;
  /// Of the range under way.
  ProbeReport report_;
  std::unique_ptr<Server> server_;
};

}  // namespace

std::string points_manifest(const Model& model, std::size_t variant) {
  const std::vector<std::string>& command = model.programs.at(variant).command;
  const auto names_of = [](const auto& things) {
    std::vector<std::string> names;
    names.reserve(things.size());
    for (const auto& thing : things) names.push_back(thing.name);
    return names;
  };
  check_serving_command(command, names_of(model.parameters));
  auto axes = nlohmann::json::array();
  for (const auto& [kind, at] : axes_of(model)) {
    axes.push_back({kind, at.origin, at.scale, at.least, at.most});
  }
  return nlohmann::json{
      {"kind", "points"},
      {"command", command},
      {"variant", variant},
      {"variants", model.programs.size()},
      {"axes", axes},
      {"parameters", names_of(model.parameters)},
      {"inputs", names_of(model.inputs)},
      {"outputs", model.outputs},
      {"timeout", std::min(model.timeout_seconds, std::numeric_limits<double>::max())}}
      .dump();
}

std::unique_ptr<Runner> load_points_runner(const std::string& manifest,
                                           const ProgramContext& place) {
  return std::make_unique<PointsRunner>(nlohmann::json::parse(manifest), place);
}

}  // namespace dicemill
