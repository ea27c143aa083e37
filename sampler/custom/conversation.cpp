#include "sampler/custom/conversation.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace dicemill {
namespace {

constexpr int wait_milliseconds = 20;

std::vector<std::string> environment_without_token() {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("DICEMILL_FARM=")) environment.emplace_back(*entry);
  }
  return environment;
}

}  // namespace

Conversation::Conversation(const std::vector<std::string>& command, const fs::path& folder)
    : child_({.arguments = command,
              .environment = environment_without_token(),
              .directory = folder,
              .descriptors = {input_.read_end.get(), output_.write_end.get(), STDERR_FILENO}}) {
  output_.write_end = Descriptor();
  fcntl(input_.write_end.get(), F_SETFL, O_NONBLOCK);
}

void Conversation::say(std::string_view line) { unsent_.append(line).push_back('\n'); }

// Leaves it unreaped, so that its group can still be killed.
bool Conversation::has_exited() const {
  siginfo_t info{};
  return waitid(P_PID, child_.id(), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void Conversation::exchange() {
  // Asked first: whatever it printed before it exited is then in the pipe. The pipe itself may be
  // held open by a program that it started.
  const bool had_exited = has_exited();
  std::array<pollfd, 2> ends = {{{is_closed_ ? -1 : output_.read_end.get(), POLLIN, 0},
                                 {unsent_.empty() ? -1 : input_.write_end.get(), POLLOUT, 0}}};
  if (poll(ends.data(), ends.size(), had_exited ? 0 : wait_milliseconds) < 0) return;
  if (ends[1].revents != 0) {
    const ssize_t sent = write(ends[1].fd, unsent_.data(), unsent_.size());
    if (sent > 0) unsent_.erase(0, sent);
  }
  if (ends[0].revents == 0) {
    is_closed_ = is_closed_ || had_exited;
    return;
  }
  std::array<char, 1U << 16U> buffer;
  const ssize_t count = read(ends[0].fd, buffer.data(), buffer.size());
  if (count > 0) heard_.append(buffer.data(), count);
  is_closed_ = count == 0;
}

std::optional<std::string> Conversation::take_line() {
  const std::size_t end = heard_.find('\n', searched_);
  searched_ = heard_.size();
  if (end == std::string::npos && (!is_closed_ || heard_.empty())) return std::nullopt;
  std::string line = heard_.substr(0, end);
  heard_.erase(0, line.size() + 1);
  searched_ = 0;
  return line;
}

std::optional<std::string> Conversation::hear() {
  if (auto line = take_line()) return line;
  exchange();
  return take_line();
}

std::optional<Exit> Conversation::hang_up() {
  input_.write_end = Descriptor();
  unsent_.clear();
  exchange();
  heard_.clear();
  searched_ = 0;
  if (!has_exited()) return std::nullopt;
  child_.signal(SIGKILL);
  return child_.wait();
}

}  // namespace dicemill
