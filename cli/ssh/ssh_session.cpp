#include "cli/ssh/ssh_session.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <thread>

#include "cli/ssh/scripts.hpp"
#include "common/base/os/process.hpp"
#include "common/base/text.hpp"
#include "common/protocol/transport/waiting.hpp"

namespace dicemill {
namespace {

constexpr std::string_view answer_mark = "dicemill-launch: ";

std::vector<std::string> ssh_arguments(const std::string& host, const SshOptions& options) {
  std::vector<std::string> arguments = {"ssh", "-T", "-a", "-x"};
  if (options.config) arguments.insert(arguments.end(), {"-F", *options.config});
  for (const char* setting : {"BatchMode=yes", "ClearAllForwardings=yes", "RemoteCommand=none"}) {
    arguments.insert(arguments.end(), {"-o", setting});
  }
  // The remote command is just "sh", which any login shell understands, csh and fish included.
  arguments.insert(
      arguments.end(),
      {"-o", fmt::format("ConnectTimeout={}", options.timeout.count()), "--", host, "sh"});
  return arguments;
}

// BatchMode does not reach the ssh of a jump host, so its prompts go to a program that declines.
// SendEnv could pass on DICEMILL_FARM, which may hold a submit token.
std::vector<std::string> ssh_environment() {
  std::vector<std::string> environment = {"SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("DICEMILL_FARM=") && !text.starts_with("SSH_ASKPASS")) {
      environment.emplace_back(text);
    }
  }
  return environment;
}

// ssh prints a host's banner first, and the cause of a failure last.
std::string last_lines_of(std::string text) {
  std::erase(text, '\r');
  text.erase(text.find_last_not_of('\n') + 1);
  const std::size_t last = text.rfind('\n');
  if (last == std::string::npos) return text;
  text[last] = ' ';
  return text.substr(text.rfind('\n') + 1);
}

class SshSession {
 public:
  SshSession(const std::string& host, const SshOptions& options, const HostTask& task)
      : host_(host),
        task_(task),
        longest_silence_(2 * options.timeout),
        ssh_({.arguments = ssh_arguments(host, options),
              .environment = ssh_environment(),
              .descriptors = {sockets_.theirs.get(), sockets_.theirs.get(),
                              ssh_stderr_.descriptor()}}) {
    sockets_.theirs = Descriptor();
  }

  std::string run() {
    std::string script = on_host_script;
    for (const std::string& word : task_.call) script += shell_word(word) + ' ';
    script += "; exit\n";
    unsent_ = script;
    for (note_progress(); Clock::now() < deadline_;) {
      send_some();
      if (!receive_some()) throw_lost();
      if (auto outcome = read_answers()) {
        wait_for_ssh();
        if (outcome->starts_with("failed ")) throw Error("{}", outcome->substr(7));
        return outcome->substr(5);
      }
      Waiting waiting;
      waiting.on_readable(sockets_.ours.get());
      if (!unsent_.empty()) waiting.on_writable(sockets_.ours.get());
      waiting.until(deadline_);
      waiting.wait();
    }
    throw Error("no answer for {} s; see whether `ssh {} true` ends, or raise --timeout",
                longest_silence_.count(), host_);
  }

 private:
  void note_progress() { deadline_ = Clock::now() + longest_silence_; }

  void send_some() {
    if (unsent_.empty()) return;
    const ssize_t count =
        send(sockets_.ours.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0) {
      if (errno != EAGAIN) unsent_ = {};  // ssh has gone, and its last output will say why
      return;
    }
    note_progress();
    unsent_.remove_prefix(static_cast<std::size_t>(count));
    if (unsent_.empty() && sends_archive_) shutdown(sockets_.ours.get(), SHUT_WR);
  }

  // Returns false once the connection has ended.
  bool receive_some() {
    std::array<char, 4096> buffer{};
    const ssize_t count = recv(sockets_.ours.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count > 0) received_.append(buffer.data(), static_cast<std::size_t>(count));
    constexpr std::size_t longest_line = 1U << 20U;
    if (received_.size() > longest_line) received_.clear();
    return count > 0 || (count < 0 && errno == EAGAIN);
  }

  // Acts on the lines received so far. Returns the final "done" or "failed" line, once it has come.
  std::optional<std::string> read_answers() {
    for (auto end = received_.find('\n'); end != std::string::npos; end = received_.find('\n')) {
      const std::string line = received_.substr(0, end);
      received_.erase(0, end + 1);
      const std::size_t mark = line.find(answer_mark);
      if (mark == std::string::npos) {
        last_other_line_ = line;
        continue;
      }
      std::string answer = line.substr(mark + answer_mark.size());
      if (answer.starts_with("done ") || answer.starts_with("failed ")) return answer;
      if (answer == "send") {
        unsent_ = task_.archive();
        sends_archive_ = true;
      }
      note_progress();
    }
    return std::nullopt;
  }

  // Returns nothing if ssh stays, which it does while a process that the login started is alive.
  std::optional<Exit> wait_for_ssh() {
    shutdown(sockets_.ours.get(), SHUT_WR);
    const TimePoint end = Clock::now() + std::chrono::seconds(2);
    while (!ssh_.poll() && Clock::now() < end) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return ssh_.poll();
  }

  [[noreturn]] void throw_lost() {
    const std::optional<Exit> exit = wait_for_ssh();
    std::string cause = last_lines_of(ssh_stderr_.text());
    if (cause.empty()) cause = last_other_line_;
    if (cause.empty() && exit) cause = "ssh ended with " + exit->describe();
    if (cause.find("Host key verification failed") != std::string::npos) {
      throw Error("its host key is unknown or has changed; check it with `ssh {}`", host_);
    }
    if (cause.find("Permission denied (") != std::string::npos) {
      throw Error("{} launch types no password: use `ssh-copy-id {}` or `ssh-add`", cause, host_);
    }
    throw Error("{}", cause.empty() ? "the connection ended without an answer" : cause);
  }

  const std::string& host_;
  const HostTask& task_;
  std::chrono::seconds longest_silence_;
  SocketPair sockets_;
  Capture ssh_stderr_;
  Child ssh_;
  TimePoint deadline_;
  std::string_view unsent_;
  bool sends_archive_ = false;
  std::string received_;
  std::string last_other_line_;
};

}  // namespace

std::string run_over_ssh(const std::string& host, const SshOptions& options, const HostTask& task) {
  try {
    return SshSession(host, options, task).run();
  } catch (const StartError& error) {
    throw Error("{}; launch needs OpenSSH's client and tar on this machine", error.what());
  }
}

}  // namespace dicemill
