#include "service/job_process.hpp"

#include <sys/socket.h>

#include <array>
#include <csignal>

#include "common/client/client.hpp"
#include "worker/executor/executor.hpp"
#include "worker/sandbox/supervisor.hpp"

namespace dicemill {
namespace {

constexpr std::size_t kept_of_text = 2000;
constexpr auto time_to_stop = std::chrono::seconds(5);

static_assert(relay_socket == executor_socket, "the supervisor hands only that one on");

Command with_descriptors(Command command, std::vector<int> descriptors) {
  command.descriptors = std::move(descriptors);
  return command;
}

/// Adds what can be read at once, and keeps only the end. False if the other side has closed.
bool read_tail(const Descriptor& source, std::string& tail) {
  std::array<char, 65536> buffer;
  const ssize_t count = read(source.get(), buffer.data(), buffer.size());
  if (count > 0) tail.append(buffer.data(), static_cast<std::size_t>(count));
  tail.erase(0, tail.size() - std::min(tail.size(), kept_of_text));
  return count > 0 || (count < 0 && errno == EAGAIN);
}

/// Whatever the job has run may have written this.
std::optional<wire::KeptJob> read_outcome(const Capture& written) {
  try {
    wire::Message message = wire::decode(read_file(written.path(), wire::largest_frame));
    auto* answer = std::get_if<wire::Answer>(&message);
    if (answer == nullptr || answer->jobs.size() != 1) return std::nullopt;
    wire::KeptJob& job = answer->jobs.front();
    if (job.state != "finished" && job.state != "cancelled") job.state = "failed";
    job.outlook = fit_for_the_wire(std::move(job.outlook));
    return std::move(job);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

JobProcess::JobProcess(Command command, Network& network, const Token& token,
                       const wire::KeptJob& job)
    : JobProcess(std::move(command), network, token, job, SocketPair()) {}

JobProcess::JobProcess(Command command, Network& network, const Token& token,
                       const wire::KeptJob& job, SocketPair relayed)
    : relay_(network, token, job, std::move(relayed.ours)),
      child_(with_descriptors(std::move(command),
                              {-1, outcome_.descriptor(), printing_.write_end.get(),
                               relayed.theirs.get(), supervisor_.theirs.get()})) {
  supervisor_.theirs = Descriptor();
  supervisor_.ours = never_blocking(std::move(supervisor_.ours));
  // We keep the other end open too, so that this one is readable only when it holds something.
  printing_.read_end = never_blocking(std::move(printing_.read_end));
}

JobProcess::~JobProcess() {
  kill();
  child_.wait();
}

std::optional<JobProcess::Ending> JobProcess::serve() {
  relay_.serve();
  read_tail(printing_.read_end, printed_);
  if (Clock::now() >= kill_at_) kill();
  if (read_tail(supervisor_.ours, bound_passed_)) return std::nullopt;
  relay_.serve();  // for its goodbye
  return ending();
}

JobProcess::Ending JobProcess::ending() {
  const Exit exit = child_.wait();
  read_tail(printing_.read_end, printed_);
  printed_.erase(printed_.find_last_not_of(" \r\n") + 1);
  const std::string last_words = printed_.empty() ? "" : "\nIt printed last:\n" + printed_;
  if (!bound_passed_.empty()) return {wire::KeptJob{.state = "failed", .reason = bound_passed_}};
  auto outcome = read_outcome(outcome_);
  if (outcome && outcome->state == "failed") outcome->reason += last_words;
  return {std::move(outcome), exit.describe() + last_words};
}

void JobProcess::add_to(Waiting& waiting) {
  relay_.add_to(waiting);
  waiting.on_readable(printing_.read_end.get());
  waiting.on_readable(supervisor_.ours.get());
  waiting.until(kill_at_);
}

void JobProcess::stop() {
  relay_.ask_to_stop();
  kill_at_ = std::min(kill_at_, Clock::now() + time_to_stop);
}

void JobProcess::kill() {
  constexpr SupervisorOrder order = SupervisorOrder::kill;
  send(supervisor_.ours.get(), &order, 1, MSG_NOSIGNAL);
  child_.signal(SIGCONT);  // someone may have stopped the supervisor
  kill_at_ = TimePoint::max();
}

}  // namespace dicemill
