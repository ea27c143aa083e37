// Rounds, replies and shapes as MessagePack arrays. Numbers in bulk travel as their little-endian
// bytes: MessagePack's own doubles would lose the sign of zero.
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>

#include "common/base/error.hpp"
#include "kernels/packing.hpp"
#include "kernels/round.hpp"

namespace dicemill {
namespace {

using Bytes = msgpack::type::raw_ref;

static_assert(std::endian::native == std::endian::little);
static_assert(sizeof(SlotSum) == 64 && sizeof(Fault) == 32, "padding would carry stray bytes");

template <typename T>
Bytes bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()),
          static_cast<std::uint32_t>(values.size() * sizeof(T))};
}

template <typename T>
std::vector<T> values_of(Bytes bytes) {
  if (bytes.size % sizeof(T) != 0) throw Error("a list of numbers is cut short");
  std::vector<T> values(bytes.size / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.ptr, bytes.size);
  return values;
}

/// Any Bytes among the fields point into `bytes`.
template <typename... Fields>
std::tuple<Fields...> unpack(std::string_view bytes) {
  if (auto fields = take_fields<Fields...>(bytes, 1)) return std::move(*fields);
  throw Error("malformed model data; run the same version of dicemill on every host");
}

}  // namespace

std::string encode(const Round& round) {
  return pack_fields(round.seed, bytes_of(round.parameters), round.sequence == Sequence::sobol,
                     round.map.bins, bytes_of(round.map.lines), round.mixture.components,
                     round.mixture.band, bytes_of(round.mixture.numbers), bytes_of(round.boxes),
                     round.pinned_axes, bytes_of(round.strands), round.wants_values,
                     round.excuses_failures, bytes_of(round.sieve.thresholds),
                     bytes_of(round.sieve.twin_boxes), round.wants_raw_values, round.has_variants,
                     bytes_of(round.sensitivity_units), bytes_of(round.surrogates),
                     bytes_of(round.lattice.generator), round.lattice.order);
}

Round decode_round(std::string_view bytes, const Shape& shape) {
  using Small = std::uint16_t;
  const auto [seed, parameters, is_sobol, bins, lines, components, band, numbers, boxes,
              pinned_axes, strands, wants_values, excuses_failures, thresholds, twins, is_raw,
              has_variants, units, surrogates, generator, order] =
      unpack<std::uint64_t, Bytes, bool, Small, Bytes, Small, Small, Bytes, Bytes, Small, Bytes,
             bool, bool, Bytes, Bytes, bool, bool, Bytes, Bytes, Bytes, Small>(bytes);
  Round round{.seed = seed,
              .parameters = values_of<double>(parameters),
              .sequence = is_sobol ? Sequence::sobol : Sequence::random,
              .map = {bins, values_of<double>(lines)},
              .mixture = {components, band, values_of<double>(numbers)},
              .boxes = values_of<double>(boxes),
              .pinned_axes = pinned_axes,
              .strands = values_of<Strand>(strands),
              .wants_values = wants_values,
              .excuses_failures = excuses_failures,
              .sieve = {values_of<double>(thresholds), values_of<double>(twins)},
              .wants_raw_values = is_raw,
              .has_variants = has_variants,
              .sensitivity_units = values_of<double>(units),
              .surrogates = values_of<double>(surrogates),
              .lattice = {values_of<std::uint32_t>(generator), order}};
  check_round(round, shape);
  return round;
}

std::string encode(const Reply& reply) {
  auto faults = reply.fault ? std::vector{*reply.fault} : std::vector<Fault>{};
  // Devices make NaNs with bits of their own, and replies are compared byte by byte.
  for (Fault& fault : faults) {
    for (double* number : {&fault.cause.first, &fault.cause.second}) {
      if (std::isnan(*number)) *number = std::numeric_limits<double>::quiet_NaN();
    }
  }
  return pack_fields(bytes_of(faults), bytes_of(reply.sums), bytes_of(reply.values),
                     bytes_of(reply.kept));
}

Reply decode_reply(std::string_view bytes) {
  const auto [fault, sums, values, kept] = unpack<Bytes, Bytes, Bytes, Bytes>(bytes);
  Reply reply{.sums = values_of<SlotSum>(sums),
              .values = values_of<double>(values),
              .kept = values_of<std::uint64_t>(kept)};
  if (fault.size != 0) reply.fault = values_of<Fault>(fault).front();
  return reply;
}

std::string encode(const Shape& shape) {
  return pack_fields(shape.axes, shape.parameters, shape.outputs, shape.slots,
                     shape.timeout_seconds);
}

Shape decode_shape(std::string_view bytes) {
  const auto [axes, parameters, outputs, slots, timeout] =
      unpack<std::uint32_t, std::uint32_t, std::uint32_t, std::uint32_t, double>(bytes);
  return {axes, parameters, outputs, slots, timeout};
}

}  // namespace dicemill
