#include "programs/program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "kernels/runner.hpp"

namespace dicemill {
namespace {

// Waking this often also shows the worker that its executor is not wedged.
constexpr double longest_wait_seconds = 0.1;
constexpr std::size_t kept_of_errors = 1000;
constexpr std::size_t longest_command_text = 500;
// A process that has left the group may print for ever.
constexpr int most_last_reads = 32;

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

Program::Program(const Workplace& place, Setup setup)
    : setup_(std::move(setup)), cancel_(place.cancel) {
  // We keep the writing ends open too, so that these are readable only when they hold something.
  for (const Pipe* pipe : {&out_, &err_}) fcntl(pipe->read_end.get(), F_SETFL, O_NONBLOCK);
  try {
    child_.emplace(command(place));
  } catch (const StartError& error) {
    throw CannotStart(
        fmt::format("`{}` cannot start: {}", command_text(setup_.arguments),
                    why_not_started(error.number, setup_.arguments.front(), place.folder)),
        error.number);
  }
  ending_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, child_->id(), 0)));
  if (!ending_) throw_errno("watch a program");
}

Command Program::command(const Workplace& place) const {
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

  std::vector<int> descriptors = {-1, out_.write_end.get(), err_.write_end.get()};
  descriptors.insert(descriptors.end(), setup_.descriptors.begin(), setup_.descriptors.end());
  return {setup_.arguments, std::move(environment), place.folder, std::move(descriptors)};
}

Program::Wake Program::wait(TimeLimit& limit, int descriptor, short events) {
  while (const auto patience = limit.next_wait()) {
    std::array<pollfd, 5> sources = {{{out_.read_end.get(), POLLIN, 0},
                                      {err_.read_end.get(), POLLIN, 0},
                                      {cancel_, POLLIN, 0},
                                      {descriptor, events, 0},
                                      {ending_.get(), POLLIN, 0}}};
    poll(sources.data(), sources.size(),
         static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(*patience).count()));
    if (sources[0].revents != 0) read_from(out_);
    if (sources[1].revents != 0) read_from(err_);
    if (sources[2].revents != 0) throw RangeCancelled();
    if (sources[3].revents != 0) return Wake::ready;
    if (sources[4].revents != 0) return Wake::ended;
  }
  return Wake::timed_out;
}

Exit Program::finish() {
  Child& child = child_.value();
  child.signal(SIGKILL);  // this leaves the status of one that has ended as it is
  const Exit exit = child.wait();
  for (const Pipe* pipe : {&out_, &err_}) {
    for (int reads = 0; reads < most_last_reads && read_from(*pipe);) ++reads;
  }
  return exit;
}

bool Program::read_from(const Pipe& pipe) {
  std::array<char, 65536> buffer;
  const ssize_t count = read(pipe.read_end.get(), buffer.data(), buffer.size());
  if (count <= 0) return false;
  const std::string_view text(buffer.data(), static_cast<std::size_t>(count));
  if (&pipe == &err_) {
    last_errors_ += text;
    last_errors_.erase(0, last_errors_.size() - std::min(last_errors_.size(), kept_of_errors));
  }
  if (const Sink& sink = &pipe == &err_ ? setup_.on_err : setup_.on_out) sink(text);
  return true;
}

std::string Program::describe(std::string_view what) const {
  const std::string errors = last_errors_.substr(0, last_errors_.find_last_not_of(" \r\n") + 1);
  return fmt::format(
      "`{}` {}; {}{}", command_text(setup_.arguments), what,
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
