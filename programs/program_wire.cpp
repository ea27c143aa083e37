// The probe's part as one message of MessagePack, and then the round or the reply.
#include "programs/program_wire.hpp"

#include <msgpack.hpp>
#include <tuple>

#include "common/base/error.hpp"
#include "programs/stream.hpp"

namespace dicemill {
namespace {

using FlatMoments = std::map<std::uint64_t, std::vector<std::tuple<double, double, double>>>;

FlatMoments flattened(const MomentsByPlace& places) {
  FlatMoments flat;
  for (const auto& [place, outputs] : places) {
    for (const auto& [count, mean, squares] : outputs)
      flat[place].emplace_back(count, mean, squares);
  }
  return flat;
}

MomentsByPlace unflattened(const FlatMoments& flat) {
  MomentsByPlace places;
  for (const auto& [place, outputs] : flat) {
    for (const auto& [count, mean, squares] : outputs)
      places[place].push_back({count, mean, squares});
  }
  return places;
}

template <typename... Fields>
std::string with_head(const std::string& rest, const Fields&... fields) {
  msgpack::sbuffer head;
  msgpack::pack(head, std::tie(fields...));
  std::string bytes;
  append_message(bytes, 0, {head.data(), head.size()});
  return bytes.append(rest);
}

template <typename... Fields>
void take_head(std::string_view& bytes, Fields&... fields) {
  constexpr std::size_t deepest = 4;
  try {
    if (const auto head = take_message(bytes)) {
      const msgpack::unpack_limit limit(head->size(), head->size(), head->size(), 0, 0, deepest);
      std::tie(fields...) = msgpack::unpack(head->data(), head->size(), nullptr, nullptr, limit)
                                ->as<std::tuple<Fields...>>();
      return;
    }
  } catch (const std::exception&) {  // reported below
  }
  throw Error("malformed program data; run the same version of dicemill on every host");
}

}  // namespace

std::string encode(const Round& round, const ProbeRequest& probe) {
  return with_head(encode(round), probe.share, probe.seeds);
}

std::string encode(const Reply& reply, const ProbeReport& report) {
  return with_head(encode(reply), report.variant, report.probed, report.batches.wins,
                   report.batches.losses, report.starts.wins, report.starts.losses,
                   flattened(report.in_boxes), flattened(report.at_uniform_points),
                   flattened(report.at_proposed_points), report.failure);
}

ProgramBatch decode_program_batch(std::string_view bytes, const Shape& shape) {
  ProbeRequest probe;
  take_head(bytes, probe.share, probe.seeds);
  ProgramBatch batch{decode_round(bytes, shape), std::move(probe)};
  const auto& [share, seeds] = batch.probe;
  if (share >= 0 && share <= 1 && (seeds.empty() || seeds.size() == batch.round.samples())) {
    return batch;
  }
  throw Error("a probe does not fit its round; run the same version of dicemill on every host");
}

ProgramResult decode_program_result(std::string_view bytes) {
  ProbeReport report;
  FlatMoments in_boxes;
  FlatMoments uniform;
  FlatMoments proposed;
  take_head(bytes, report.variant, report.probed, report.batches.wins, report.batches.losses,
            report.starts.wins, report.starts.losses, in_boxes, uniform, proposed, report.failure);
  report.in_boxes = unflattened(in_boxes);
  report.at_uniform_points = unflattened(uniform);
  report.at_proposed_points = unflattened(proposed);
  return {std::string(bytes), std::move(report)};
}

}  // namespace dicemill
