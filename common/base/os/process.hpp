#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

/// A command's arguments.
using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

struct Command {
  /// The first is looked up on the PATH unless it holds a slash. No shell sees them.
  std::vector<std::string> arguments;
  /// NAME=VALUE entries. Without it, the child inherits ours.
  std::optional<std::vector<std::string>> environment;
  /// Empty: ours.
  fs::path directory;
  /// What become the child's descriptors 0, 1, 2, ...; -1 stands for /dev/null.
  std::vector<int> descriptors = {-1, 1, 2};
  /// The child is killed with this process, and not with the thread that starts it.
  bool outlives_thread = false;
};

/// How a process ended: by exiting, or by a signal.
struct Exit {
  int status = 0;
  int signal = 0;

  /// The status of one that the kernel, or a handler of this process, has waited for in our place.
  static constexpr int unknown = -1;

  [[nodiscard]] bool succeeded() const { return status == 0 && signal == 0; }
  /// "exit status 3", or "signal 11 (Segmentation fault)".
  [[nodiscard]] std::string describe() const;
};

/// How long a user's command may take to clean up, from SIGTERM to SIGKILL.
inline constexpr auto grace_period = std::chrono::seconds(5);

/// There are too few descriptors or processes for a child, a pipe or a socket. That may pass.
class OutOfResources : public Error {
 public:
  using Error::Error;
};

/// Lets this process open as many descriptors as it may, and returns how many. Its children get
/// the limit that it had, since programs that use select() rely on that. Call it before any thread.
std::uint64_t raise_descriptor_limit();

/// A program could not be started.
class StartError : public Error {
 public:
  StartError(const std::string& program, int error_number);
  /// As in errno.
  int number;
};

/// A child in a process group of its own, so that Ctrl-C reaches only us. It is killed when this
/// object ends, or when the thread that started it does.
class Child {
 public:
  /// Throws a StartError if the program cannot be started.
  explicit Child(const Command& command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t id() const { return id_; }
  /// Sends a signal to the child's whole group.
  void signal(int number) const;
  Exit wait();
  /// Nothing while the child still runs.
  std::optional<Exit> poll();
  /// Unlike `poll`, this leaves its group within the reach of `signal`.
  [[nodiscard]] bool has_ended() const;

 private:
  void start(const Command& command);
  void reap(int options);

  pid_t id_ = -1;
  std::optional<Exit> exit_;
  /// For a child that outlives its caller's thread: the thread that the kernel ties it to.
  std::jthread parent_;
};

struct Pipe {
  Pipe();
  Descriptor read_end;
  Descriptor write_end;
};

/// Unlike a pipe, it can be written to without a SIGPIPE.
struct SocketPair {
  SocketPair();
  Descriptor ours;
  Descriptor theirs;
};

/// A nameless file in memory. Unlike a pipe, it never makes its writer wait for a reader.
class Capture {
 public:
  Capture();
  [[nodiscard]] int descriptor() const { return file_.get(); }
  /// A name under which this process can open it.
  [[nodiscard]] fs::path path() const;
  [[nodiscard]] std::string text() const { return read_file(path()); }

 private:
  Descriptor file_;
};

struct Finished {
  Exit exit;
  std::string out;
  std::string err;
};

/// Runs a command to its end, and collects what it printed.
Finished run_command(Command command);

/// The file of the running program.
fs::path own_program();

}  // namespace dicemill
