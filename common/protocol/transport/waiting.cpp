#include "common/protocol/transport/waiting.hpp"

#include <poll.h>
#include <unistd.h>
#include <zmq.h>

#include <cerrno>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

int socket_option(void* socket, int option) {
  int value = 0;
  std::size_t size = sizeof value;
  if (TEMP_FAILURE_RETRY(zmq_getsockopt(socket, option, &value, &size)) != 0) {
    throw_errno("wait for messages");
  }
  return value;
}

}  // namespace

// Once a socket has said that it holds no message, its descriptor signals whatever comes next.
// zmq_poll would ask each socket again after the sleep, at two system calls each.
void Waiting::wait() const {
  std::vector<pollfd> items;
  items.reserve(sources_.size());
  for (const auto& [socket, descriptor, writing] : sources_) {
    if (socket != nullptr && (socket_option(socket, ZMQ_EVENTS) & ZMQ_POLLIN) != 0) return;
    items.push_back({socket != nullptr ? socket_option(socket, ZMQ_FD) : descriptor,
                     static_cast<short>(writing ? POLLOUT : POLLIN), 0});
  }
  TimePoint now = Clock::now();
  for (const TimePoint end = std::min(deadline_, now + spin_); now < end; now = Clock::now()) {
    if (poll(items.data(), items.size(), 0) != 0) return;
  }
  const TimePoint end = std::clamp(deadline_, now, now + std::chrono::minutes(1));
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(end - now).count();
  if (poll(items.data(), items.size(), static_cast<int>(timeout)) < 0 && errno != EINTR) {
    throw_errno("wait for messages");
  }
}

bool is_readable(int descriptor) {
  pollfd item{descriptor, POLLIN, 0};
  return descriptor >= 0 && poll(&item, 1, 0) > 0;
}

}  // namespace dicemill
