#pragma once

#include <map>
#include <optional>
#include <vector>

#include "common/protocol/codec.hpp"
#include "common/protocol/outflow.hpp"
#include "common/protocol/transport/listener.hpp"

namespace dicemill {

/// The broker's end of each control connection: it turns messages into frames, and parts back.
class Sessions {
 public:
  explicit Sessions(Listener& listener) : listener_(listener) {}

  void open(const PeerId& peer, const wire::Hello& hello);
  /// Drops what has not gone out yet.
  void close(const PeerId& peer);

  /// Also to a peer that has no session.
  void send(const PeerId& peer, const wire::Message& message, TimePoint now);
  /// Returns the message that this part completes. Throws a Malformed.
  std::optional<wire::Message> add(const PeerId& peer, const wire::Part& part);
  /// Must be shown each PartTaken, and each CloseJob of a submitter.
  void hear(const PeerId& peer, const wire::Message& message, TimePoint now);

  /// Sends what rate limits have held back. Due at the `deadline`.
  void flush(TimePoint now);
  [[nodiscard]] TimePoint deadline() const;
  /// A peer to which a frame was lost.
  std::optional<PeerId> take_unreachable();

 private:
  void send_now(const PeerId& peer, const wire::Message& message, TimePoint now);
  void check(const PeerId& peer, const Outflow& outflow);

  Listener& listener_;
  std::map<PeerId, wire::Assembler> assemblers_;
  /// Of the peers that take streams.
  std::map<PeerId, Outflow> outflows_;
  /// CloseBatch messages only free memory, so they wait to share a packet with the peer's next
  /// message.
  std::map<PeerId, std::vector<wire::CloseBatch>> closings_;
  /// Workers know a job by one number, and share its rate limit.
  std::shared_ptr<Outflow::Buckets> workers_buckets_ = std::make_shared<Outflow::Buckets>();
  /// The peers that wait for a rate limit, and until when.
  std::map<PeerId, TimePoint> throttled_;
  std::size_t flushes_ = 0;
  std::vector<PeerId> unreachable_;
};

}  // namespace dicemill
