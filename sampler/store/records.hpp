#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "dicemill/result.hpp"
#include "sampler/methods/version.hpp"
#include "sampler/rounds/round_collector.hpp"

// Rounds and results as the run file's blobs. Any change here needs a new format version. A new
// field goes at its blob's end, and is read only if the unpacker is not `at_end`, so that older
// files stay readable.

namespace dicemill {

/// What tells one round from another, as hashes.
struct Request {
  /// Of the sequence, map, mixture and boxes, which many rounds may share.
  std::string proposal;
  /// Of all else.
  std::string rest;

  bool operator==(const Request&) const = default;
};

Request request_of(const Round& round);

/// "lattice ORDER GENERATOR...", or empty if there is none.
std::string text_of(const Lattice& lattice);
/// None for any other text.
Lattice lattice_in(const std::string& text);

/// What one device did in one round.
struct Share {
  std::uint64_t samples = 0;
  double seconds = 0;
};

/// By worker and device.
using Shares = std::map<std::pair<std::string, std::string>, Share>;

struct RoundRecord {
  Request request;
  /// The run's, when the sampler chose this round.
  std::uint64_t budget = 0;
  bool is_whole = false;
  /// Computing it again gives the same bits, as it need not with a program. This is not stored.
  bool is_repeatable = false;
  /// How long the point had run when this was stored.
  double seconds = 0;
  Shares shares;
};

struct StoredRound {
  RoundRecord record;
  RoundState state;
};

/// The rounds of a point that one release's methods chose. A replay starts at the last epoch.
struct Epoch {
  std::uint64_t methods = methods_version;
  std::size_t first_round = 0;
  /// No earlier round has this address, or the number of this call, or any higher one.
  std::uint64_t first_address = 0;
  /// What all earlier rounds came to, with their samples, seconds and workers.
  Result earlier;
};

std::string pack_epoch(const Epoch& epoch);
std::string pack_round(const RoundRecord& record, const RoundCollector& collector);
/// The result is final only under this goal.
std::string pack_result(const Result& result, const Goal& goal);

// These throw an Error if the bytes are damaged.
Epoch unpack_epoch(std::string_view bytes);
StoredRound unpack_round(std::string_view bytes);
Result unpack_result(std::string_view bytes, const Goal& goal);

}  // namespace dicemill
