#pragma once

#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

/// Decides, from outside a sandbox, the calls that Landlock cannot judge: signals may go only to
/// our own descendants, and modes, times and lengths change only for files in the scratch folder.
/// Where GPUs' drivers run, it also lets each process open some of its own entries in /proc.
class SeccompSupervisor {
 public:
  /// `line` is the socket on which the sandbox calls `send_to_seccomp_supervisor`.
  SeccompSupervisor(Descriptor line, fs::path scratch, pid_t executor);

  /// Readable when there is something to `serve`; negative once there never will be.
  [[nodiscard]] int descriptor() const { return line_ ? line_.get() : calls_.get(); }
  void serve();

 private:
  Descriptor line_;
  Descriptor calls_;
  fs::path scratch_;
  pid_t executor_;
};

/// `calls` comes from `filter_system_calls`.
void send_to_seccomp_supervisor(const Descriptor& line, const Descriptor& calls);

}  // namespace dicemill
