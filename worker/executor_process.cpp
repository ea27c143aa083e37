#include "worker/executor_process.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "base/process_tree.hpp"
#include "protocol/codec.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kept_of_printed = 2000;

// The worker's end, which never blocks, and the executor's.
std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("create a socket for an executor");
  }
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Command with_descriptors(Command command, const Descriptor& printing, const Descriptor& socket) {
  command.descriptors = {-1, printing.get(), printing.get(), socket.get()};
  return command;
}

}  // namespace

ExecutorProcess::ExecutorProcess(Command command)
    : ExecutorProcess(std::move(command), socket_pair()) {}

ExecutorProcess::ExecutorProcess(Command command, std::pair<Descriptor, Descriptor> sockets)
    : stream_(std::move(sockets.first)),
      child_(with_descriptors(std::move(command), printing_.write_end, sockets.second)) {
  // We keep the other end open too, so that this one is readable only when it holds something.
  fcntl(printing_.read_end.get(), F_SETFL, O_NONBLOCK);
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
  return killed_ ? std::vector<pid_t>{} : process_tree(pid());
}

void ExecutorProcess::stop() {
  for (const pid_t process : processes()) ::kill(process, SIGSTOP);
}

void ExecutorProcess::resume() {
  for (const pid_t process : processes()) ::kill(process, SIGCONT);
}

void ExecutorProcess::kill() {
  child_.signal(SIGKILL);
  if (!killed_) killed_ = Clock::now();
}

std::optional<std::string> ExecutorProcess::death() {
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
    // Nothing to poll tells of a child's end on every kernel. Most go at once; a driver may not.
    const TimePoint now = Clock::now();
    waiting.until(now + std::clamp<Duration>(now - *killed_, 1ms, 500ms));
    return;
  }
  stream_.add_to(waiting);
  waiting.on_readable(printing_.read_end.get());
}

}  // namespace dicemill
