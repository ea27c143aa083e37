#pragma once

#include <cstdint>
#include <string>

#include "common/protocol/token.hpp"
#include "common/protocol/versions.hpp"

// What any peer and the broker say to keep a session.

namespace dicemill::wire {

struct Hello {
  /// What the peer wants to be: its token's role, or `watch`.
  Role role = Role::watch;
  /// Random, and kept across reconnections, so that a new session replaces the peer's old one.
  std::uint64_t instance = 0;
  std::string name;
  bool dedicated = false;
  /// The same for all workers under one running kernel, containers included; empty if unknown.
  std::string host;
  /// It takes Parts in streams and compressed, and answers them.
  bool streams = false;
  /// A worker that keeps the leases of jobs with a key across sessions, and claims them again.
  bool keeps = false;
  /// Of the peer's dicemill.
  std::string version = std::string(first_release);
  /// Whose jobs it opens. A token that was issued to a name overrides this.
  std::string person = {};
  /// The id of the submitted job that this session runs. It then has no rights but its person's.
  std::string kept_job = {};
  /// A worker that takes SetApart.
  bool sets_apart = false;
};

struct Welcome {
  /// A worker's name, made unique in the farm.
  std::string name;
  /// Both sides send a Heartbeat this often, and give up on a peer that is silent for the timeout.
  std::uint64_t heartbeat_ms = 0;
  std::uint64_t timeout_ms = 0;
  /// Of the broker's dicemill.
  std::string version = std::string(first_release);
  /// Whose jobs this session opens.
  std::string person = {};
};

struct Heartbeat {
  /// The sending host's load average over a minute.
  double load = 0;
};

struct Goodbye {};

/// The broker has no session for this connection: start a new one.
struct Rejoin {};

/// Ends a session for good.
struct Refusal {
  std::string reason;
};

/// A piece of an encoded message.
struct Part {
  std::string bytes;
  bool last = false;
  /// Parts of different streams may interleave. Each but those of stream 0 gets a PartTaken.
  std::uint64_t stream = 0;
  bool compressed = false;
  /// The rest of the message will not come, since its job is over.
  bool abandoned = false;
};

struct PartTaken {};

struct StatusQuery {};

}  // namespace dicemill::wire
