#include "kernels/pick_freeze.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/limits.hpp"
#include "kernels/surrogate.hpp"

namespace dicemill {
namespace {

/// Enough to keep a device's threads busy, and few enough to stay in the cache.
constexpr std::uint64_t variant_values_at_once = 1 << 17;

/// The part of a range that lies in one strand.
struct Groups {
  std::uint32_t strand = 0;
  /// Of the strand's first item.
  std::uint64_t first_item = 0;
  /// For each variant: the groups whose call of it is in the range, and those for which it is made.
  std::vector<Range> own, made;
  /// For each variant, where its calls start in the round of variants.
  std::vector<std::uint64_t> starts;
};

Strand strand_of_variant(const Strand& strand, std::uint64_t variant, Range groups) {
  // The model's own draws count as one more input, which only the second set changes.
  const std::uint64_t shift = variant == DM_ALL_SECOND ? limits::addresses_per_scramble : 0;
  return {strand.first_address + shift + groups.begin, groups.size(), variant};
}

Round empty_variants(const Round& round) {
  return {.seed = round.seed,
          .parameters = round.parameters,
          .sequence = Sequence::sobol,
          .wants_values = true,
          .constants = round.constants,
          .has_variants = true};
}

/// Adds the calls that a range needs to `variants`. Every term needs its group's first two calls,
/// even if those are another range's items.
std::vector<Groups> plan_calls(const Round& round, std::uint64_t size, Range range,
                               Round& variants) {
  std::vector<Groups> all;
  std::uint64_t first = 0, calls = 0;
  for (std::uint32_t i = 0; i < round.strands.size(); first += round.strands[i++].samples) {
    const std::uint64_t last = first + round.strands[i].samples;
    if (last <= range.begin || first >= range.end) continue;
    const std::uint64_t begin = std::max(first, range.begin) - first;
    const std::uint64_t end = std::min(last, range.end) - first;
    Groups& groups = all.emplace_back(Groups{i, first});
    for (std::uint64_t variant = 0; variant < size; ++variant) {
      const Range own{(begin + size - 1 - variant) / size, (end + size - 1 - variant) / size};
      const Range made = variant < DM_ONE_SECOND ? Range{begin / size, (end - 1) / size + 1} : own;
      groups.own.push_back(own);
      groups.made.push_back(made);
      groups.starts.push_back(std::exchange(calls, calls + made.size()));
      if (made.size() > 0)
        variants.strands.push_back(strand_of_variant(round.strands[i], variant, made));
    }
  }
  return all;
}

std::uint64_t item_of_call(const std::vector<Groups>& all, std::uint64_t call) {
  for (const Groups& groups : all) {
    for (std::size_t variant = 0; variant < groups.made.size(); ++variant) {
      const std::uint64_t offset = call - groups.starts[variant];
      if (offset >= groups.made[variant].size()) continue;
      return groups.first_item + (groups.made[variant].begin + offset) * groups.made.size() +
             variant;
    }
  }
  return 0;
}

/// How much the surrogate changes at each variant of the groups that are made, as [variant][group].
std::vector<double> surrogate_changes(const Surrogate& surrogate, const Strand& strand,
                                      Range groups, std::size_t axes, Planner& planner) {
  std::vector<double> changes(calls_in_group(axes) * groups.size());
  std::vector<double> first(DM_ROOM_FOR(axes) * DM_LANES), second(first.size()), weights(DM_LANES);
  for (std::uint64_t group = groups.begin; group < groups.end && !surrogate.empty();) {
    const std::uint64_t lane = (strand.first_address + group) % DM_LANES;
    const std::uint64_t block = strand.first_address + group - lane;
    planner.make_block(block, DM_ALL_FIRST, first.data(), weights.data());
    planner.make_block(block, DM_ALL_SECOND, second.data(), weights.data());
    const std::vector<double> own =
        changes_at_variants(surrogate, axes, first.data(), second.data());
    const std::uint64_t count = std::min(DM_LANES - lane, groups.end - group);
    for (std::size_t variant = 0; variant < calls_in_group(axes); ++variant) {
      std::copy_n(&own[variant * DM_LANES + lane], count,
                  &changes[variant * groups.size() + group - groups.begin]);
    }
    group += count;
  }
  return changes;
}

// Jansen's estimators. With the variance taken from the same two calls, they are precise both for
// an index near 0 and for one near 1.
void add_sums(const Groups& groups, std::span<const double> values, std::size_t outputs,
              double unit, const std::vector<double>& of_surrogate, std::uint32_t slot,
              std::vector<SlotSum>& sums) {
  const Range made = groups.made[DM_ALL_FIRST];
  const auto value_of = [&](std::size_t variant, std::uint64_t group) {
    return values[(groups.starts[variant] + group - groups.made[variant].begin) * outputs];
  };
  const auto add = [&, scale = 1 / unit](std::size_t variant, const auto& term_of) {
    BinnedSum sum;
    for (auto group = groups.own[variant].begin; group < groups.own[variant].end; ++group) {
      const double first = value_of(DM_ALL_FIRST, group);
      const double* control = &of_surrogate[group - made.begin];
      const double term =
          term_of((value_of(variant, group) - first) * scale,
                  (value_of(DM_ALL_SECOND, group) - first) * scale) -
          term_of(control[variant * made.size()], control[DM_ALL_SECOND * made.size()]);
      sum.add(std::isnan(term) ? 0 : std::clamp(term, -1e290, 1e290));
    }
    if (!sum.is_empty()) sums.push_back({groups.strand, slot, sum});
    ++slot;
  };
  const auto half_square = [](double change, double /*other*/) { return 0.5 * change * change; };
  add(DM_ALL_SECOND, half_square);
  for (std::size_t variant = DM_ONE_SECOND; variant < groups.own.size(); ++variant) {
    add(variant, [](double change, double other) { return change * (other - 0.5 * change); });
    add(variant, half_square);
  }
}

class PickFreezeRunner final : public Runner {
 public:
  PickFreezeRunner(std::unique_ptr<Runner> inner, const Shape& shape)
      : inner_(std::move(inner)), shape_(shape) {}

  void set_batch(std::string_view payload) override {
    round_ = decode_round(payload, shape_);
    if (round_.sensitivity_units.empty()) inner_->set_batch(payload);
  }

  Outcome run(Range range) override {
    if (round_.sensitivity_units.empty()) return inner_->run(range);
    Outcome all;
    all.result = encode(sum_for_indices(round_, shape_, range, [&](const Round& variants) {
      inner_->set_batch(encode(variants));
      const Outcome outcome = inner_->run({0, variants.samples()});
      all.spoiled |= outcome.spoiled;
      all.loading_seconds += outcome.loading_seconds;
      return decode_reply(outcome.result);
    }));
    return all;
  }

 private:
  std::unique_ptr<Runner> inner_;
  Shape shape_;
  Round round_;
};

}  // namespace

std::size_t sensitivity_slots(const Round& round, std::size_t axes) {
  const std::vector<double>& units = round.sensitivity_units;
  return (units.size() - std::ranges::count(units, 0.0)) * sums_for_indices(axes);
}

Round call_of_item(const Round& round, std::size_t axes, std::uint64_t item) {
  auto strand = round.strands.begin();
  for (; item >= strand->samples; ++strand) item -= strand->samples;
  const std::uint64_t group = item / calls_in_group(axes);
  Round call = empty_variants(round);
  call.strands = {strand_of_variant(*strand, item % calls_in_group(axes), {group, group + 1})};
  return call;
}

Reply sum_for_indices(const Round& round, const Shape& shape, Range range,
                      const std::function<Reply(Round&)>& compute) {
  const std::uint64_t size = calls_in_group(shape.axes);
  const std::uint64_t step = size * (variant_values_at_once / (size * shape.outputs) + 1);
  const Round no_calls = empty_variants(round);
  Planner planner(shape.axes);
  planner.set_round(no_calls);
  Reply reply;
  for (Range part{range.begin, range.begin}; part.end < range.end;) {
    part = {part.end, std::min((part.end / step + 1) * step, range.end)};
    Round variants = empty_variants(round);
    const std::vector<Groups> all = plan_calls(round, size, part, variants);
    Reply calls = compute(variants);
    if (calls.fault) {
      calls.fault->item =
          std::clamp(item_of_call(all, calls.fault->item), part.begin, part.end - 1);
      return calls;
    }
    std::vector<SlotSum> sums;
    for (const Groups& groups : all) {
      std::size_t slot = shape.slots - sensitivity_slots(round, shape.axes);
      std::span<const double> surrogates = round.surrogates;
      for (std::size_t output = 0; output < shape.outputs; ++output) {
        if (round.sensitivity_units[output] == 0) continue;
        const std::vector<double> changes =
            surrogate_changes(take_surrogate(surrogates, shape.axes), round.strands[groups.strand],
                              groups.made[DM_ALL_FIRST], shape.axes, planner);
        add_sums(groups, std::span(calls.values).subspan(output), shape.outputs,
                 round.sensitivity_units[output], changes, static_cast<std::uint32_t>(slot), sums);
        slot += sums_for_indices(shape.axes);
      }
    }
    merge_sums(reply.sums, sums);
  }
  return reply;
}

std::unique_ptr<Runner> with_pick_freeze(std::unique_ptr<Runner> inner, const Shape& shape) {
  return std::make_unique<PickFreezeRunner>(std::move(inner), shape);
}

}  // namespace dicemill
