#pragma once

#include <vector>

#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

/// Answers seccomp's user notifications. It is an object in the supervisor process
/// (supervisor.hpp), outside the sandbox, and decides the system calls that Landlock cannot check:
/// signals may go only to our own descendants, and modes, times and lengths change only for files
/// in the writable folders. Where GPUs' drivers run, it also lets each process open some of its own
/// entries in /proc.
class SeccompSupervisor {
 public:
  /// `socket` is the other end of the one that the sandbox passes to `send_to_seccomp_supervisor`.
  SeccompSupervisor(Descriptor socket, std::vector<fs::path> writable, pid_t executor);

  /// Readable when there is something to `serve`; negative once there never will be.
  [[nodiscard]] int descriptor() const { return socket_ ? socket_.get() : calls_.get(); }
  void serve();

 private:
  Descriptor socket_;
  Descriptor calls_;
  std::vector<fs::path> writable_;
  pid_t executor_;
};

/// `calls` comes from `filter_system_calls`.
void send_to_seccomp_supervisor(const Descriptor& socket, const Descriptor& calls);

}  // namespace dicemill
