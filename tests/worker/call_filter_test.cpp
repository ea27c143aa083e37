#include "worker/sandbox/call_filter.hpp"

#include <doctest/doctest.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>
#include <future>

#include "common/base/error.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/skip.hpp"
#include "worker/confinement.hpp"
#include "worker/owner/system_files.hpp"

namespace dicemill {
namespace {

TEST_CASE("a signal does not fail a call that the supervisor is answering") {
  if (const auto problem = sandbox_problem()) return skip(*problem);
  // A kernel that knows the flags gets as far as the missing filter.
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | 1U << 5U,
          nullptr);
  if (errno != EFAULT) return skip("this kernel is older than 5.19");
  struct sigaction handler = {};
  struct sigaction before = {};
  handler.sa_handler = [](int /*signal*/) {};  // and no SA_RESTART
  sigaction(SIGUSR1, &handler, &before);

  std::promise<Descriptor> listener;
  auto outcome = std::async(std::launch::async, [&] {
    listener.set_value(filter_system_calls());
    return chmod("", 0) == 0 ? 0 : errno;
  });
  const Descriptor calls = listener.get_future().get();
  seccomp_notif call{};
  REQUIRE(ioctl(calls.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) == 0);
  tgkill(getpid(), static_cast<pid_t>(call.pid), SIGUSR1);
  // The thread either ends, or goes on waiting in the state that no such signal disturbs.
  CHECK(eventually([&] {
    const std::string status = peek(fmt::format("/proc/self/task/{}/status", call.pid));
    return status.empty() || status.find("State:\tD") != std::string::npos;
  }));
  seccomp_notif_resp answer{.id = call.id};
  ioctl(calls.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
  CHECK(outcome.get() == 0);
  sigaction(SIGUSR1, &before, nullptr);
}

}  // namespace
}  // namespace dicemill
