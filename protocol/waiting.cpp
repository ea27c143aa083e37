#include "protocol/waiting.hpp"

#include <poll.h>
#include <zmq.h>

#include <cerrno>

#include "base/error.hpp"

namespace dicemill {

void Waiting::wait() const {
  using std::chrono::milliseconds;
  std::vector<zmq_pollitem_t> items;
  items.reserve(sources_.size());
  for (const auto& source : sources_) {
    const short events = source.writing ? ZMQ_POLLOUT : ZMQ_POLLIN;
    items.push_back({source.socket, source.descriptor, events, 0});
  }
  TimePoint now = Clock::now();
  for (const TimePoint end = std::min(deadline_, now + spin_); now < end; now = Clock::now()) {
    if (zmq_poll(items.data(), static_cast<int>(items.size()), 0) != 0) return;
  }
  const TimePoint end = std::clamp(deadline_, now, now + std::chrono::minutes(1));
  const auto timeout = std::chrono::ceil<milliseconds>(end - now).count();
  if (zmq_poll(items.data(), static_cast<int>(items.size()), timeout) < 0 && errno != EINTR) {
    throw_errno("wait for messages");
  }
}

bool is_readable(int descriptor) {
  pollfd item{descriptor, POLLIN, 0};
  return descriptor >= 0 && poll(&item, 1, 0) > 0;
}

}  // namespace dicemill
