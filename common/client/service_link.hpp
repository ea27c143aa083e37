#pragma once

#include <functional>

#include "common/base/log.hpp"
#include "common/protocol/transport/broker_link.hpp"

namespace dicemill {

/// A caller's line to the farm's sampler service. It outlasts restarts of the service and of the
/// broker, by asking again.
class ServiceLink {
 public:
  struct Options {
    /// Is told when the service or the broker is away.
    Log tell = log_nothing;
    /// Asked often. If it returns false, a call throws an Interrupted.
    std::function<bool()> keep_going = {};
    /// Otherwise a call gives up after a few seconds, or after a minute if the service has been
    /// there.
    bool waits_for_good = false;
  };

  /// No answer has come, so what was asked for may or may not have been done.
  class Unanswered : public Error {
   public:
    using Error::Error;
  };
  class Interrupted : public Unanswered {
   public:
    using Unanswered::Unanswered;
  };

  /// Any role's token will do. Throws an Error if the broker does not welcome us, or is too old.
  ServiceLink(const Token& token, Options options);

  /// Throws the service's error, if it has one.
  wire::Answer call(wire::Call call);
  /// Keeps the session alive meanwhile.
  void pause(Duration time);

  /// Who we are to the farm.
  [[nodiscard]] const std::string& person() const { return link_.welcome().person; }
  /// Whether the last call may have reached a service.
  [[nodiscard]] bool may_have_arrived() const { return unanswered_ > 0; }

 private:
  /// Returns the answer to the call under way, if that comes by the deadline.
  std::optional<wire::Answer> listen(TimePoint deadline);
  void note_trouble(const std::string& text);

  Options options_;
  Network network_;
  BrokerLink link_;
  std::uint64_t last_call_ = 0;
  /// How often that call was sent, and not turned back.
  int unanswered_ = 0;
  bool was_served_ = false;
  std::string trouble_;
};

}  // namespace dicemill
