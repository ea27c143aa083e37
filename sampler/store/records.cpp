#include "sampler/store/records.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <iterator>
#include <limits>
#include <sstream>

#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "sampler/store/packing.hpp"

namespace dicemill {
namespace {

using Count = std::uint64_t;

void pack_strands(Packer& out, const std::vector<StrandResult>& strands) {
  std::vector<Count> outputs;
  std::vector<Quad> sums;
  std::vector<double> largest;
  for (const StrandResult& strand : strands) {
    outputs.push_back(strand.sums.size());
    sums.insert(sums.end(), strand.sums.begin(), strand.sums.end());
    largest.insert(largest.end(), strand.largest.begin(), strand.largest.end());
  }
  out.list(outputs);
  out.list(sums);
  out.list(largest);
  for (const StrandResult& strand : strands) {
    std::vector<std::uint32_t> steps;
    std::vector<double> means;
    std::uint32_t last = 0;
    for (const auto& [bin, mean] : strand.bins) {
      steps.push_back(bin - std::exchange(last, bin));
      means.push_back(mean);
    }
    out.list(steps);
    out.list(means);
  }
}

std::vector<StrandResult> unpack_strands(Unpacker& in) {
  const auto outputs = in.list<Count>();
  const auto sums = in.list<Quad>();
  const auto largest = in.list<double>();
  std::vector<StrandResult> strands;
  std::size_t next = 0;
  for (const Count count : outputs) {
    StrandResult& strand = strands.emplace_back();
    for (Count i = 0; i < count; ++i, ++next) {
      strand.sums.push_back(sums.at(next));
      strand.largest.push_back(largest.at(next));
    }
    const auto steps = in.list<std::uint32_t>();
    const auto means = in.list<double>();
    strand.bins.reserve(steps.size());
    std::uint32_t bin = 0;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      strand.bins.push_back({bin += steps[i], means.at(i)});
    }
  }
  return strands;
}

/// Values that devices make about as fast as a file gives them back are not worth their room: a
/// search or a training would store a megabyte for each point of a sweep.
bool is_cheaper_to_redo(const RoundRecord& record, const std::vector<double>& values) {
  constexpr double small_bytes = 1024;
  constexpr double short_seconds = 0.01;
  constexpr double read_bytes_per_second = 1e8;
  double seconds = 0;
  for (const auto& [device, share] : record.shares) seconds += share.seconds;
  const auto bytes = static_cast<double>(bytes_of(values).size());
  return record.is_whole && record.is_repeatable && bytes > small_bytes &&
         seconds < short_seconds + bytes / read_bytes_per_second;
}

void pack_texts(Packer& out, const std::vector<std::string>& texts) {
  out.number<Count>(texts.size());
  for (const std::string& text : texts) out.text(text);
}

std::vector<std::string> unpack_texts(Unpacker& in) {
  std::vector<std::string> texts;
  for (auto left = in.number<Count>(); left > 0; --left) texts.push_back(in.text());
  return texts;
}

template <typename Kind>
void pack_estimates(Packer& out, const std::vector<Kind>& estimates) {
  std::vector<double> means;
  std::vector<double> errors;
  for (const Estimate& estimate : estimates) {
    means.push_back(estimate.mean);
    errors.push_back(estimate.error.value_or(std::numeric_limits<double>::quiet_NaN()));
  }
  out.list(means);
  out.list(errors);
}

template <typename Kind>
std::vector<Kind> unpack_estimates(Unpacker& in) {
  const auto means = in.list<double>();
  const auto errors = in.list<double>();
  std::vector<Kind> estimates(means.size());
  for (std::size_t i = 0; i < means.size(); ++i) {
    estimates[i].mean = means[i];
    if (!std::isnan(errors.at(i))) estimates[i].error = errors[i];
  }
  return estimates;
}

std::vector<double> numbers_of(const Goal& goal) {
  return {goal.rel_error.value_or(0), goal.abs_error.value_or(0),
          static_cast<double>(goal.samples.value_or(0))};
}

Status status_named(std::string_view name) {
  for (int i = 0; i <= static_cast<int>(Status::interrupted); ++i) {
    if (name_of(static_cast<Status>(i)) == name) return static_cast<Status>(i);
  }
  throw Error("has an unknown status");
}

std::pair<std::string, std::string> unpack_device(Unpacker& in) {
  std::string worker = in.text();
  return {std::move(worker), in.text()};
}

}  // namespace

std::string text_of(const Lattice& lattice) {
  if (lattice.generator.empty()) return "";
  return fmt::format("lattice {} {}", lattice.order, fmt::join(lattice.generator, " "));
}

Lattice lattice_in(const std::string& text) {
  std::istringstream words(text);
  std::string name;
  Lattice lattice;
  words >> name >> lattice.order;
  lattice.generator.assign(std::istream_iterator<std::uint32_t>(words), {});
  return lattice;
}

Request request_of(const Round& round) {
  const std::string sieve = has_sieve(round) ? content_hash(bytes_of(round.sieve.thresholds)) +
                                                   content_hash(bytes_of(round.sieve.twin_boxes))
                                             : "";
  // What later releases added to a round counts only where it is used, so that old hashes stand.
  const std::string indices = round.has_variants ? "variants"
                              : round.sensitivity_units.empty()
                                  ? ""
                                  : content_hash(bytes_of(round.sensitivity_units)) +
                                        content_hash(bytes_of(round.surrogates));
  return {
      content_hash(fmt::format(
          "{} {} {} {} {} {} {} {}{}{}", round.sequence == Sequence::sobol, round.map.bins,
          round.mixture.components, round.mixture.band, round.pinned_axes,
          content_hash(bytes_of(round.map.lines)), content_hash(bytes_of(round.mixture.numbers)),
          content_hash(bytes_of(round.boxes)), indices, text_of(round.lattice))),
      content_hash(fmt::format("{} {} {} {}{}{}", round.seed, round.wants_values,
                               content_hash(bytes_of(round.parameters)),
                               content_hash(bytes_of(round.strands)), sieve,
                               round.wants_raw_values ? "raw" : ""))};
}

std::string pack_epoch(const Epoch& epoch) {
  Packer out;
  out.number(epoch.methods);
  out.number<Count>(epoch.first_round);
  out.number(epoch.first_address);
  out.text(pack_result(epoch.earlier, {}));
  return out.finish();
}

Epoch unpack_epoch(std::string_view bytes) {
  Unpacker in(bytes);
  return {in.number<Count>(), in.number<Count>(), in.number<Count>(), unpack_result(in.text(), {})};
}

std::string pack_round(const RoundRecord& record, const RoundCollector& collector) {
  Packer out;
  out.text(record.request.proposal);
  out.text(record.request.rest);
  out.number(record.budget);
  out.number<std::uint8_t>(record.is_whole ? 1 : 0);
  out.number(record.seconds);
  out.number<Count>(record.shares.size());
  for (const auto& [device, share] : record.shares) {
    out.text(device.first);
    out.text(device.second);
    out.number(share.samples);
    out.number(share.seconds);
  }
  pack_strands(out, collector.result().strands);
  const RoundResult none;
  const RoundResult& stored =
      is_cheaper_to_redo(record, collector.result().values) ? none : collector.result();
  out.list(stored.values);
  out.list(collector.open_sums());
  out.list(collector.done().ranges());
  out.list(stored.kept);
  return out.finish();
}

StoredRound unpack_round(std::string_view bytes) {
  Unpacker in(bytes);
  RoundRecord record{.request = {in.text(), in.text()},
                     .budget = in.number<Count>(),
                     .is_whole = in.number<std::uint8_t>() != 0,
                     .seconds = in.number<double>()};
  for (auto left = in.number<Count>(); left > 0; --left) {
    Share& share = record.shares[unpack_device(in)];
    share = {in.number<Count>(), in.number<double>()};
  }
  RoundState state{.result = {unpack_strands(in), in.list<double>()},
                   .open_sums = in.list<SlotSum>(),
                   .done = in.list<Range>()};
  if (!in.at_end()) state.result.kept = in.list<std::uint64_t>();
  return {std::move(record), std::move(state)};
}

std::string pack_result(const Result& result, const Goal& goal) {
  Packer out;
  out.list(result.is_final ? numbers_of(goal) : std::vector<double>{});
  out.text(name_of(result.status));
  out.text(result.method);
  out.text(result.reason);
  out.number(result.seed);
  out.number(result.samples);
  out.number(result.seconds);
  pack_texts(out, result.names);
  pack_estimates(out, result.outputs);
  pack_estimates(out, result.bins);
  pack_texts(out, result.warnings);
  for (const OutputEstimate& output : result.outputs) {
    out.number<std::uint8_t>(output.was_always_zero ? 1 : 0);
    out.number<std::uint8_t>(output.is_carried_by_few ? 1 : 0);
  }
  out.number<Count>(result.workers.size());
  for (const auto& [device, samples] : result.workers) {
    out.text(device.first);
    out.text(device.second);
    out.number(samples);
  }
  out.number(result.blind_spot);
  for (const std::vector<double>& deviations : result.deviations) out.list(deviations);
  return out.finish();
}

Result unpack_result(std::string_view bytes, const Goal& goal) {
  Unpacker in(bytes);
  const bool is_final = in.list<double>() == numbers_of(goal);
  Result result{.status = status_named(in.text()),
                .method = in.text(),
                .reason = in.text(),
                .seed = in.number<Count>(),
                .samples = in.number<Count>(),
                .seconds = in.number<double>(),
                .names = unpack_texts(in),
                .outputs = unpack_estimates<OutputEstimate>(in),
                .bins = unpack_estimates<Estimate>(in),
                .warnings = unpack_texts(in),
                .is_final = is_final};
  for (OutputEstimate& output : result.outputs) {
    output.was_always_zero = in.number<std::uint8_t>() != 0;
    output.is_carried_by_few = in.number<std::uint8_t>() != 0;
  }
  for (auto left = in.number<Count>(); left > 0; --left) {
    std::uint64_t& samples = result.workers[unpack_device(in)];
    samples = in.number<Count>();
  }
  if (!in.at_end()) result.blind_spot = in.number<double>();
  while (!in.at_end()) result.deviations.push_back(in.list<double>());
  return result;
}

}  // namespace dicemill
