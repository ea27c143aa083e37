#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "programs/call_command.hpp"
#include "programs/process/program.hpp"

namespace dicemill {

/// A server has failed, and has been ended.
class ServerError : public Error {
 public:
  enum class When { starting, working, out_of_time };
  ServerError(When failed, const std::string& cause) : Error("{}", cause), when(failed) {}
  When when;
};

/// A user's program that stays alive and answers requests. It is started when it is needed.
class Server {
 public:
  struct Setup {
    std::vector<std::string> arguments;
    std::vector<std::string> environment;
    std::string_view greeting;
    /// For each answer.
    double timeout_seconds = 0;
    double start_seconds = 600;
  };

  Server(ProgramContext place, Setup setup) : place_(std::move(place)), setup_(std::move(setup)) {}

  [[nodiscard]] const std::vector<std::string>& arguments() const { return setup_.arguments; }

  /// Starts it if need be, and tells whether it greeted with `reporting_greeting` or the next.
  bool reports();
  /// The same for `grouping_greeting` alone.
  bool wants_groups();
  /// Queues a request, which is sent during `answer`.
  void ask(std::string_view request);
  /// The next answer, which is good until the next call. After a ServerError or a RangeCancelled,
  /// no request is left.
  std::string_view answer();
  /// Drops the requests that are left.
  void abandon();
  /// Ends it, so that the next request starts it anew.
  void stop();
  /// How long it has kept `answer` waiting for its start, since this was last asked.
  double take_starting_seconds() { return in_seconds(std::exchange(time_starting_, {})); }
  /// Ends it for an answer that will not do, and throws a ServerError.
  [[noreturn]] void fail(std::string_view what,
                         ServerError::When when = ServerError::When::working);

 private:
  void start_if_stopped();
  void start();
  std::optional<std::string_view> take_answer();
  /// Sends what it can, and waits for more of the stream. False if there will be no more.
  bool exchange(TimeLimit& limit);
  [[noreturn]] void fail_for_silence(TimeLimit& limit);
  /// Returns the poll events that are worth waiting for.
  short send_some();
  bool receive_some();

  ProgramContext place_;
  Setup setup_;
  std::optional<Program> program_;
  TimePoint started_;
  /// Known once it has greeted us.
  std::optional<Duration> time_to_start_;
  Duration time_starting_{};
  bool reports_ = false;
  bool wants_groups_ = false;

  std::string outgoing_;
  std::size_t sent_ = 0;
  std::string incoming_;
  std::size_t taken_ = 0;
  std::uint64_t asked_ = 0;
  std::uint64_t answered_ = 0;
};

/// Throws an InputError unless its placeholders are those of a workplace, or among `parameters`.
void check_serving_command(const std::vector<std::string>& command,
                           const std::vector<std::string>& parameters);

/// For {threads}, {platform} and {device}.
PlaceholderValues placeholders_of(const ProgramContext& place);

}  // namespace dicemill
