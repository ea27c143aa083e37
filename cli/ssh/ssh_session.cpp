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
  // The login shell sees one word, which means the same to csh and fish.
  arguments.insert(
      arguments.end(),
      {"-o", fmt::format("ConnectTimeout={}", options.patience.count()), "--", host, "sh"});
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

// Banners come first, and the cause last.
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
  SshSession(const std::string& host, const SshOptions& options, const HostTask& errand)
      : host_(host),
        errand_(errand),
        longest_silence_(2 * options.patience),
        ssh_({.arguments = ssh_arguments(host, options),
              .environment = ssh_environment(),
              .descriptors = {line_.theirs.get(), line_.theirs.get(), complaints_.descriptor()}}) {
    line_.theirs = Descriptor();
  }

  std::string run() {
    std::string script = on_host_script;
    for (const std::string& word : errand_.call) script += shell_word(word) + ' ';
    script += "; exit\n";
    unsent_ = script;
    for (note_progress(); Clock::now() < deadline_;) {
      send_some();
      if (!receive_some()) throw_lost();
      if (auto outcome = follow_answers()) {
        let_ssh_end();
        if (outcome->starts_with("failed ")) throw Error("{}", outcome->substr(7));
        return outcome->substr(5);
      }
      Waiting waiting;
      waiting.on_readable(line_.ours.get());
      if (!unsent_.empty()) waiting.on_writable(line_.ours.get());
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
        send(line_.ours.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0) {
      if (errno != EAGAIN) unsent_ = {};  // what it still says tells why
      return;
    }
    note_progress();
    unsent_.remove_prefix(static_cast<std::size_t>(count));
    if (unsent_.empty() && sends_archive_) shutdown(line_.ours.get(), SHUT_WR);
  }

  // False at the end.
  bool receive_some() {
    std::array<char, 4096> buffer{};
    const ssize_t count = recv(line_.ours.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count > 0) heard_.append(buffer.data(), static_cast<std::size_t>(count));
    constexpr std::size_t longest_line = 1U << 20U;
    if (heard_.size() > longest_line) heard_.clear();
    return count > 0 || (count < 0 && errno == EAGAIN);
  }

  // Returns the last answer, once it is here.
  std::optional<std::string> follow_answers() {
    for (auto end = heard_.find('\n'); end != std::string::npos; end = heard_.find('\n')) {
      const std::string line = heard_.substr(0, end);
      heard_.erase(0, end + 1);
      const std::size_t mark = line.find(answer_mark);
      if (mark == std::string::npos) {
        chatter_ = line;
        continue;
      }
      std::string answer = line.substr(mark + answer_mark.size());
      if (answer.starts_with("done ") || answer.starts_with("failed ")) return answer;
      if (answer == "send") {
        unsent_ = errand_.archive();
        sends_archive_ = true;
      }
      note_progress();
    }
    return std::nullopt;
  }

  // Nothing if it lingers, which a process that the login left behind can make it do.
  std::optional<Exit> let_ssh_end() {
    shutdown(line_.ours.get(), SHUT_WR);
    const TimePoint end = Clock::now() + std::chrono::seconds(2);
    while (!ssh_.poll() && Clock::now() < end) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return ssh_.poll();
  }

  [[noreturn]] void throw_lost() {
    const std::optional<Exit> exit = let_ssh_end();
    std::string cause = last_lines_of(complaints_.text());
    if (cause.empty()) cause = chatter_;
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
  const HostTask& errand_;
  std::chrono::seconds longest_silence_;
  SocketPair line_;
  Capture complaints_;
  Child ssh_;
  TimePoint deadline_;
  std::string_view unsent_;
  bool sends_archive_ = false;
  std::string heard_;
  std::string chatter_;
};

}  // namespace

std::string visit_over_ssh(const std::string& host, const SshOptions& options,
                           const HostTask& errand) {
  try {
    return SshSession(host, options, errand).run();
  } catch (const StartError& error) {
    throw Error("{}; launch needs OpenSSH's client and tar on this machine", error.what());
  }
}

}  // namespace dicemill
