#include "programs/process/server.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "kernels/runner.hpp"
#include "programs/stream.hpp"

namespace dicemill {
namespace {

// A program that ends closes its stream a moment earlier.
constexpr double seconds_to_end = 2;
constexpr Duration longest_settling = std::chrono::seconds(1);

}  // namespace

void Server::ask(std::string_view request) { append_message(outgoing_, asked_++, request); }

bool Server::reports() {
  start_if_stopped();
  return reports_;
}

bool Server::wants_groups() {
  start_if_stopped();
  return wants_groups_;
}

std::string_view Server::answer() {
  try {
    start_if_stopped();
    TimeLimit limit(setup_.timeout_seconds);
    for (;;) {
      if (const auto body = take_answer()) return *body;
      if (!exchange(limit)) fail_for_silence(limit);
    }
  } catch (const RangeCancelled&) {
    abandon();
    throw;
  }
}

// Waiting for answers that nobody wants is worth as much time as starting anew would take.
void Server::abandon() {
  if (!time_to_start_) {
    outgoing_.clear();
    asked_ = 0;
    return;
  }
  const TimePoint deadline = Clock::now() + std::min(*time_to_start_, longest_settling);
  while (answered_ < asked_) {
    if (take_answer()) continue;
    pollfd stream{program_.value().stream(), send_some(), 0};
    poll(&stream, 1, 1);
    if (Clock::now() >= deadline || !receive_some()) return stop();
  }
}

void Server::fail(std::string_view what, ServerError::When when) {
  program_.value().finish();
  const std::string cause = program_.value().describe(what);
  if (!time_to_start_) when = ServerError::When::starting;
  stop();
  throw ServerError(when, cause);
}

void Server::start_if_stopped() {
  if (time_to_start_) return;
  const TimePoint asked = Clock::now();
  start();
  time_starting_ += Clock::now() - asked;
}

void Server::start() {
  if (!program_) {
    Program::Setup setup{
        .arguments = setup_.arguments, .environment = setup_.environment, .serves = true};
    setup.environment.emplace_back("DICEMILL_SERVE=1");
    started_ = Clock::now();
    try {
      program_.emplace(place_, std::move(setup));
    } catch (const Error& error) {
      stop();
      throw ServerError(ServerError::When::starting, error.what());
    }
  }
  TimeLimit limit(setup_.start_seconds);
  while (incoming_.size() < setup_.greeting.size()) {
    if (!exchange(limit)) fail_for_silence(limit);
  }
  wants_groups_ = incoming_.starts_with(grouping_greeting);
  reports_ = wants_groups_ || incoming_.starts_with(reporting_greeting);
  if (incoming_.starts_with(setup_.greeting) || (reports_ && setup_.greeting == points_greeting)) {
    taken_ = setup_.greeting.size();
    time_to_start_ = Clock::now() - started_;
    return;
  }
  if (reports_ || incoming_.starts_with(points_greeting))
    fail("serves points, but is wanted for tasks");
  if (incoming_.starts_with(tasks_greeting)) fail("serves tasks, but is wanted for points");
  fail("did not start its stream with the greeting; see docs/guide/serve.md");
}

void Server::stop() {
  program_.reset();
  time_to_start_.reset();
  outgoing_.clear();
  incoming_.clear();
  sent_ = taken_ = asked_ = answered_ = 0;
}

std::optional<std::string_view> Server::take_answer() {
  std::string_view rest = std::string_view(incoming_).substr(taken_);
  const auto head = first_head(rest);
  if (!head) return std::nullopt;
  if (head->number != answered_) {
    fail(fmt::format("answered request {} when {} was due; answer each one once, in order",
                     head->number, answered_));
  }
  if (head->size > largest_served_bytes) {
    fail(fmt::format("gave an answer above the limit of {} MiB", largest_served_bytes >> 20U));
  }
  const auto body = take_message(rest);
  if (!body) return std::nullopt;
  taken_ = incoming_.size() - rest.size();
  ++answered_;
  return body;
}

bool Server::exchange(TimeLimit& limit) {
  const short events = time_to_start_ ? send_some() : short{POLLIN};
  return program_.value().wait(limit, events) == Program::Wake::ready && receive_some();
}

void Server::fail_for_silence(TimeLimit& limit) {
  const char* before = time_to_start_
                           ? "before it had answered"
                           : "before it spoke the stream that docs/guide/serve.md describes";
  if (!limit.next_wait()) {
    fail(fmt::format("reached its time limit of {:g} s {}", limit.seconds(), before),
         ServerError::When::out_of_time);
  }
  TimeLimit last_moment(seconds_to_end);
  if (program_.value().wait(last_moment) != Program::Wake::ended) {
    fail(fmt::format("closed descriptors 3 and 4 {}", before));
  }
  fail(fmt::format("ended with {} {}", program_.value().finish().describe(), before));
}

short Server::send_some() {
  if (outgoing_.empty()) return POLLIN;
  const ssize_t count = send(program_.value().stream(), outgoing_.data() + sent_,
                             outgoing_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count > 0) sent_ += static_cast<std::size_t>(count);
  const bool is_deaf = count < 0 && errno != EAGAIN;
  if (sent_ < outgoing_.size() && !is_deaf) return POLLIN | POLLOUT;
  outgoing_.clear();
  sent_ = 0;
  return POLLIN;
}

bool Server::receive_some() {
  std::array<char, 65536> buffer;
  const ssize_t count = recv(program_.value().stream(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count <= 0) return count < 0 && errno == EAGAIN;
  incoming_.erase(0, std::exchange(taken_, 0));
  incoming_.append(buffer.data(), static_cast<std::size_t>(count));
  return true;
}

void check_serving_command(const std::vector<std::string>& command,
                           const std::vector<std::string>& parameters) {
  if (command.empty()) throw InputError("a serving program needs a command");
  for (const std::string& name : placeholders_in(command)) {
    if (placeholders_of({}).contains(name)) continue;
    if (std::find(parameters.begin(), parameters.end(), name) != parameters.end()) continue;
    throw InputError("a serving program's command has no {{{}}}; write {{{{ for a brace", name);
  }
}

PlaceholderValues placeholders_of(const ProgramContext& place) {
  return {{"threads", std::to_string(place.threads)},
          {"platform", place.platform_index()},
          {"device", place.device_index()}};
}

}  // namespace dicemill
