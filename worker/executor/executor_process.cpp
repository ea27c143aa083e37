#include "worker/executor/executor_process.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "common/protocol/codec.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kept_of_printed = 2000;

Command with_descriptors(Command command, const Pipe& printing, const SocketPair& work,
                         const SocketPair& supervisor) {
  const int output = printing.write_end.get();
  command.descriptors = {-1, output, output, work.theirs.get(), supervisor.theirs.get()};
  return command;
}

}  // namespace

ExecutorProcess::ExecutorProcess(Command command)
    : ExecutorProcess(std::move(command), SocketPair()) {}

ExecutorProcess::ExecutorProcess(Command command, SocketPair sockets)
    : stream_(never_blocking(std::move(sockets.ours))),
      child_(with_descriptors(std::move(command), printing_, sockets, supervisor_)) {
  supervisor_.theirs = Descriptor();
  // We keep the other end open too, so that this one is readable only when it holds something.
  fcntl(printing_.read_end.get(), F_SETFL, O_NONBLOCK);
}

ExecutorProcess::~ExecutorProcess() {
  end();
  child_.wait();
}

std::optional<wire::Message> ExecutorProcess::receive() {
  if (killed_) return std::nullopt;
  try {
    if (auto message = stream_.receive()) return message;
    read_printed();
    if (stream_.ended()) kill();  // this leaves the status of one that is already ending as it is
  } catch (const wire::Malformed&) {
    printed_ += "\nit sent its worker a malformed message";
    kill();
  }
  return std::nullopt;
}

std::vector<pid_t> ExecutorProcess::processes() const {
  if (killed_) return {};
  std::vector<pid_t> all = tree_.descendants();
  all.insert(all.begin(), pid());
  return all;
}

void ExecutorProcess::stop() { tell_supervisor(SupervisorOrder::stop); }

void ExecutorProcess::resume() { tell_supervisor(SupervisorOrder::resume); }

void ExecutorProcess::tell_supervisor(SupervisorOrder order) const {
  ::send(supervisor_.ours.get(), &order, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void ExecutorProcess::kill() {
  tell_supervisor(SupervisorOrder::kill);
  end();
}

void ExecutorProcess::end() {
  supervisor_.ours = Descriptor();
  child_.signal(SIGCONT);  // someone may have stopped the supervisor
  if (!killed_) killed_ = Clock::now();
}

std::optional<std::string> ExecutorProcess::death() {
  if (killed_) read_printed();  // the supervisor may wait for room in the pipe to print its error
  const auto exit = killed_ ? child_.poll() : std::nullopt;
  if (!exit) return std::nullopt;
  read_printed();
  printed_.erase(printed_.find_last_not_of(" \r\n") + 1);
  printed_.erase(0, printed_.find_first_not_of(" \r\n"));
  return fmt::format("the executor ended with {}{}{}", exit->describe(),
                     printed_.empty() ? "" : ": ", printed_);
}

// One read takes all that a pipe holds, so that endless printing cannot keep us here.
void ExecutorProcess::read_printed() {
  std::array<char, 65536> buffer;
  const ssize_t count = read(printing_.read_end.get(), buffer.data(), buffer.size());
  if (count <= 0) return;
  printed_.append(buffer.data(), static_cast<std::size_t>(count));
  if (printed_.size() > kept_of_printed) printed_.erase(0, printed_.size() - kept_of_printed);
}

void ExecutorProcess::add_to(Waiting& waiting) const {
  if (killed_) {
    // Not every kernel lets us poll for a child's exit, so we check again and again. Most exit at
    // once, but one in a driver may take long.
    const TimePoint now = Clock::now();
    waiting.until(now + std::clamp<Duration>(now - *killed_, 1ms, 500ms));
    return;
  }
  stream_.add_to(waiting);
  waiting.on_readable(printing_.read_end.get());
}

}  // namespace dicemill
