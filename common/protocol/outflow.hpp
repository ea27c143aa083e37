#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "common/protocol/flow.hpp"
#include "common/protocol/messages.hpp"
#include "dicemill/channels.hpp"

namespace dicemill {

/// The sending side of one session. A job's messages on one channel stay in order; long ones are
/// cut in parts, which take turns with those of other channels. It learns each job's hints, and its
/// end, from the messages that pass either way. It owns no socket or clock.
class Outflow {
 public:
  /// A job, and the name of one of its channels.
  using Channel = std::pair<wire::JobId, std::string_view>;
  using Buckets = std::map<Channel, TokenBucket>;
  /// Returns false if the frame is lost.
  using Send = std::function<bool(std::string_view frame)>;

  /// Sessions that share `buckets` share each job's rate limits.
  explicit Outflow(Send send, std::shared_ptr<Buckets> buckets = std::make_shared<Buckets>())
      : send_(std::move(send)), buckets_(std::move(buckets)) {}

  void send(const wire::Message& message, TimePoint now);
  /// Must be shown each message that comes in.
  void hear(const wire::Message& message, TimePoint now);
  /// Sends what may go now. Due at the `deadline`.
  void flush(TimePoint now);

  /// When a rate limit lets more go.
  [[nodiscard]] TimePoint deadline() const { return deadline_; }
  [[nodiscard]] bool is_empty() const { return streams_.empty() && window_.is_empty(); }
  /// A frame was lost, so the session cannot go on.
  [[nodiscard]] bool is_broken() const { return broken_; }

 private:
  struct Job {
    Channels channels;
    bool gentle = false;
    /// A submitter's long messages wait until it knows the hints that are in force.
    std::uint64_t answers_due = 0;
  };
  struct Stream {
    std::uint64_t number = 0;
    /// Encoded.
    std::deque<std::string> messages;
    /// Of the first message.
    std::size_t sent = 0;
    std::uint64_t last_turn = 0;
  };
  using Streams = std::map<Channel, Stream>;

  void learn(const wire::Message& message, TimePoint now);
  void set_hints(const wire::HintsInForce& news, TimePoint now);
  void abandon(wire::JobId job);
  [[nodiscard]] const Job& job_of(const Channel& channel) const;
  [[nodiscard]] const ChannelHints& hints_of(const Channel& channel) const;
  [[nodiscard]] TimePoint ready_at(const Channel& channel) const;
  [[nodiscard]] bool goes_whole(const Channel& channel, const std::string& message) const;
  [[nodiscard]] bool has_room(const Channel& channel, const Stream& stream) const;
  Streams::iterator choose(TimePoint now);
  void send_part(const Channel& channel, Stream& stream, TimePoint now);
  void emit(const Channel& channel, std::string_view frame, TimePoint now);

  Send send_;
  std::shared_ptr<Buckets> buckets_;
  std::map<wire::JobId, Job> jobs_;
  /// Those with something to send.
  Streams streams_;
  PartWindow window_;
  /// The messages of which the receiver holds a start, and their full sizes.
  std::size_t begun_ = 0;
  std::size_t begun_bytes_ = 0;
  std::uint64_t last_stream_ = 0;
  std::uint64_t turns_ = 0;
  TimePoint deadline_ = TimePoint::max();
  bool broken_ = false;
};

}  // namespace dicemill
