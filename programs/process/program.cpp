#include "programs/process/program.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <mutex>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "kernels/runner.hpp"
#include "programs/process/oom_kills.hpp"

namespace dicemill {
namespace {

// Waking this often also shows the worker that its executor is not wedged.
constexpr double longest_wait_seconds = 0.1;
constexpr std::size_t kept_of_errors = 1000;
constexpr std::size_t longest_command_text = 500;
// A process that has left the group may print for ever.
constexpr int most_last_reads = 32;
constexpr double longest_shortage_seconds = 30;

// A program takes three descriptors, with the one that cancels it, and four more while it starts.
// So only a few start at once.
constexpr std::uint64_t descriptors_to_run = 3;
constexpr std::uint64_t descriptors_to_start = 4;
constexpr std::uint64_t other_descriptors = 24;
std::array<std::mutex, 16> turns_to_start;

int poll_for(std::span<pollfd> sources, Duration patience) {
  return poll(sources.data(), sources.size(),
              static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(patience).count()));
}

std::string why_not_started(int error, const std::string& name, const fs::path& folder) {
  const bool is_there = access((folder / name).c_str(), F_OK) == 0;
  const bool has_slash = name.find('/') != std::string::npos;
  if (error == ENOENT && !has_slash) {
    return is_there ? fmt::format("{0} is not on the PATH; write ./{0}", name)
                    : fmt::format("{} is not installed there, or not on the PATH", name);
  }
  if (error == ENOENT) {
    return is_there ? "its interpreter is missing; check its #! line, which must not end in CRLF"
                    : fmt::format("{} is missing; ship it with the job's files", name);
  }
  if (error != EACCES) return std::strerror(error);
  if (is_there && access((folder / name).c_str(), X_OK) != 0) {
    return fmt::format("{} is not executable; use chmod +x on it", name);
  }
  return "it may not be run there; ship it with the job's files, or start the worker with "
         "--allow-read for its folder";
}

}  // namespace

// A step that took far longer than was asked for is a pause, and counts as a short one.
std::optional<Duration> TimeLimit::next_wait() {
  const TimePoint now = Clock::now();
  left_ -= std::min(in_seconds(now - std::exchange(asked_, now)), 2 * longest_wait_seconds);
  if (left_ <= 0) return std::nullopt;
  return std::chrono::duration_cast<Duration>(
      std::chrono::duration<double>(std::min(left_, longest_wait_seconds)));
}

Program::Program(const ProgramContext& place, Setup setup)
    : setup_(std::move(setup)), cancel_(place.cancel) {
  const auto cannot_start = [this](std::string_view why, int error) {
    return CannotStart(fmt::format("`{}` cannot start: {}", command_text(setup_.arguments), why),
                       error);
  };
  for (TimeLimit limit(longest_shortage_seconds); !child_;) {
    try {
      start(place);
    } catch (const StartError& error) {
      throw cannot_start(why_not_started(error.number, setup_.arguments.front(), place.folder),
                         error.number);
    } catch (const OutOfResources& error) {
      if (place.gives_way()) throw RangeCancelled();
      const auto patience = limit.next_wait();
      if (!patience) throw cannot_start(error.what(), EAGAIN);
      pollfd cancel{cancel_, POLLIN, 0};
      if (poll_for({&cancel, 1}, *patience) > 0) throw RangeCancelled();
    }
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): there is a child, and no sink is left to throw
Program::~Program() {
  setup_.on_out = setup_.on_err = nullptr;  // they may throw, and nobody wants the rest
  finish();
}

std::uint64_t Program::most_at_once(std::uint64_t descriptors) {
  const std::uint64_t room = descriptors - std::min(descriptors, other_descriptors);
  const std::uint64_t starting = std::min<std::uint64_t>(
      turns_to_start.size(), room / (descriptors_to_run + descriptors_to_start));
  if (starting < turns_to_start.size()) return std::max<std::uint64_t>(starting, 1);
  return (room - starting * descriptors_to_start) / descriptors_to_run;
}

void Program::start(const ProgramContext& place) {
  Command command{setup_.arguments, environment(place), place.folder};
  const std::lock_guard turn(turns_to_start[place.copy % turns_to_start.size()]);
  CommandTable& table = CommandTable::instance();
  if (table.is_ending) throw RangeCancelled();
  if (!entry_) entry_ = table.enter(place.copy);
  if (!entry_) throw OutOfResources("too many programs run in one executor");
  oom_kills_before_ = count_oom_kills(std::chrono::seconds(1));

  std::optional<Pipe> out;
  Pipe err;
  std::optional<SocketPair> stream;
  command.descriptors = {-1, setup_.on_out ? out.emplace().write_end.get() : -1,
                         err.write_end.get()};
  if (setup_.serves) command.descriptors.resize(5, stream.emplace().theirs.get());
  entry_->leader = child_.emplace(command).id();
  if (table.is_ending) child_->signal(SIGTERM);  // the supervisor may have looked a moment too soon
  if (out) out_ = std::move(out->read_end);
  err_ = std::move(err.read_end);
  if (stream) stream_ = std::move(stream->ours);
}

std::vector<std::string> Program::environment(const ProgramContext& place) const {
  std::vector<std::string> environment = setup_.environment;
  environment.push_back(fmt::format("OMP_NUM_THREADS={}", place.threads));
  environment.push_back(fmt::format("DICEMILL_THREADS={}", place.threads));
  if (const std::string platform = place.platform_index(); !platform.empty()) {
    environment.push_back(fmt::format("DICEMILL_OPENCL={}:{}", platform, place.device_index()));
  }
  for (char** entry = environ; setup_.inherits_environment && *entry != nullptr; ++entry) {
    environment.emplace_back(*entry);
  }
  // Programs differ in which of two entries of one name they take, so only the first stays.
  const auto name_of = [](std::string_view entry) { return entry.substr(0, entry.find('=')); };
  std::stable_sort(environment.begin(), environment.end(), [&](const auto& one, const auto& other) {
    return name_of(one) < name_of(other);
  });
  environment.erase(std::unique(environment.begin(), environment.end(),
                                [&](const auto& one, const auto& other) {
                                  return name_of(one) == name_of(other);
                                }),
                    environment.end());
  return environment;
}

Program::Wake Program::wait(TimeLimit& limit, short events) {
  while (auto patience = limit.next_wait()) {
    if (!out_ && !err_ && !ending_) {
      ending_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, child_.value().id(), 0)));
      if (!ending_) patience = std::chrono::milliseconds(5);
    }
    std::array<pollfd, 5> sources = {{{out_.get(), POLLIN, 0},
                                      {err_.get(), POLLIN, 0},
                                      {cancel_, POLLIN, 0},
                                      {events != 0 ? stream_.get() : -1, events, 0},
                                      {ending_.get(), POLLIN, 0}}};
    // A server that has ended may have answered first, so its stream gets one more look.
    poll_for(sources, has_ended_ ? Duration() : *patience);
    read_from(out_, sources[0].revents);
    read_from(err_, sources[1].revents);
    if (!setup_.serves && !out_ && !err_) has_ended_ = has_exited();
    if (!setup_.serves && has_ended_) return Wake::ended;
    if (sources[2].revents != 0) throw RangeCancelled();
    if (sources[3].revents != 0) return Wake::ready;
    if (has_ended_) return Wake::ended;
    has_ended_ = setup_.serves && has_exited();
  }
  return Wake::timed_out;
}

Exit Program::finish() {
  if (exit_) return *exit_;
  stream_ = Descriptor();  // the end of its stream tells a server to end
  if (!has_ended_ || entry_->was_asked_to_end) terminate();
  Child& child = child_.value();
  child.signal(SIGKILL);  // this leaves the status of one that has ended as it is
  exit_ = child.wait();
  for (int reads = 0; reads < most_last_reads && (out_ || err_) && read_output({});) ++reads;
  out_ = Descriptor();
  err_ = Descriptor();
  ending_ = Descriptor();
  return *exit_;
}

// A shell may die at once while its children clean up, so this waits for the whole group.
void Program::terminate() {
  Child& child = child_.value();
  if (!entry_->was_asked_to_end.exchange(true)) {
    child.signal(SIGTERM);
    child.signal(SIGCONT);
  }
  if (!grace_) grace_.emplace(in_seconds(grace_period));
  Duration step = std::chrono::milliseconds(1);
  while (!child.poll() || kill(-child.id(), 0) == 0) {
    if (!grace_->next_wait()) {
      kill(-child.id(), SIGKILL);
      return;
    }
    if (!read_output(step)) step = std::min<Duration>(2 * step, std::chrono::milliseconds(50));
  }
}

bool Program::read_output(Duration patience) {
  std::array<pollfd, 2> sources = {{{out_.get(), POLLIN, 0}, {err_.get(), POLLIN, 0}}};
  if (poll_for(sources, patience) <= 0) return false;
  read_from(out_, sources[0].revents);
  read_from(err_, sources[1].revents);
  return true;
}

void Program::read_from(Descriptor& pipe, short events) {
  if (events == 0) return;
  std::array<char, 65536> buffer;
  const ssize_t count = (events & POLLIN) != 0
                            ? TEMP_FAILURE_RETRY(read(pipe.get(), buffer.data(), buffer.size()))
                            : 0;
  if (count <= 0) {
    pipe = Descriptor();
    return;
  }
  const std::string_view text(buffer.data(), static_cast<std::size_t>(count));
  if (&pipe == &err_) {
    last_errors_ += text;
    last_errors_.erase(0, last_errors_.size() - std::min(last_errors_.size(), kept_of_errors));
  }
  if (const Sink& sink = &pipe == &err_ ? setup_.on_err : setup_.on_out) {
    try {
      sink(text);
    } catch (...) {
      setup_.on_out = setup_.on_err = nullptr;  // so that `finish` can drop the rest
      throw;
    }
    if (setup_.output_is_kept) entry_->output_bytes += text.size();
  }
}

std::optional<std::string> Program::why_killed() const {
  if (entry_->killed == entry_->leader) return entry_->why_killed.get();
  // A shell passes on its last child's signal as a status.
  const auto died_of = [this](int signal) {
    return exit_ && (exit_->signal == signal || exit_->status == 128 + signal);
  };
  // One that ignores the signal, as Python does, gets an error instead.
  if (died_of(SIGXFSZ) ||
      (exit_ && !exit_->succeeded() && last_errors_.find("File too large") != std::string::npos)) {
    std::string why = CommandTable::instance().why_file_is_too_large.get();
    if (!why.empty()) return why;
  }
  if (died_of(SIGKILL) && !grace_ && count_oom_kills() > oom_kills_before_) {
    return "it got signal 9 (Killed) as the machine, or the worker's container, ran out of memory";
  }
  return std::nullopt;
}

std::string Program::describe(std::string_view what) const {
  const std::string errors = last_errors_.substr(0, last_errors_.find_last_not_of(" \r\n") + 1);
  const auto why = why_killed();
  return fmt::format(
      "`{}` {}; {}{}", command_text(setup_.arguments), why ? "failed: " + *why : std::string(what),
      errors.empty() ? "its standard error was empty" : "its standard error ended:\n", errors);
}

std::string command_text(const std::vector<std::string>& arguments) {
  std::string text;
  for (const std::string& argument : arguments) {
    text += (text.empty() ? "" : " ") + shell_word(argument);
    if (text.size() > longest_command_text) return text.substr(0, longest_command_text) + "...";
  }
  return text;
}

}  // namespace dicemill
