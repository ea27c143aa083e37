#include "common/protocol/transport/message_stream.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace dicemill {

using Length = std::uint32_t;
constexpr std::size_t usual_room = 64U << 10U;

Descriptor never_blocking(Descriptor socket) {
  fcntl(socket.get(), F_SETFL, O_NONBLOCK);
  return socket;
}

void MessageStream::send(const wire::Message& message) { send_frame(wire::encode(message)); }

void MessageStream::send_frame(std::string bytes) {
  const auto length = static_cast<Length>(bytes.size());
  bytes.insert(0, reinterpret_cast<const char*>(&length), sizeof length);
  outgoing_.push_back(std::move(bytes));
  flush();
}

void MessageStream::flush() {
  while (!outgoing_.empty()) {
    const std::string& bytes = outgoing_.front();
    const ssize_t count = TEMP_FAILURE_RETRY(
        ::send(socket_.get(), bytes.data() + written_, bytes.size() - written_, MSG_NOSIGNAL));
    if (count < 0 && errno == EAGAIN) return;
    // If the other end is gone, reading will tell.
    written_ = count < 0 ? bytes.size() : written_ + static_cast<std::size_t>(count);
    if (written_ < bytes.size()) continue;
    outgoing_.pop_front();
    written_ = 0;
  }
}

// It reads ahead, so that one call brings a short message with its length, and those behind it.
bool MessageStream::fill(std::size_t size) {
  if (filled_ - taken_ >= size) return true;
  if (taken_ > 0) {
    filled_ -= taken_;
    std::memmove(incoming_.data(), incoming_.data() + std::exchange(taken_, 0), filled_);
  }
  if (incoming_.size() < size) incoming_.resize(std::max(size, usual_room));
  while (filled_ < size && !ended_) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        read(socket_.get(), incoming_.data() + filled_, incoming_.size() - filled_));
    if (count < 0 && errno == EAGAIN) break;
    ended_ = count <= 0;
    if (!ended_) filled_ += static_cast<std::size_t>(count);
  }
  return filled_ >= size;
}

std::optional<std::string_view> MessageStream::receive_frame() {
  flush();
  Length length = 0;
  if (!fill(sizeof length)) return std::nullopt;
  std::memcpy(&length, incoming_.data() + taken_, sizeof length);
  if (length > longest_) throw wire::Malformed("bad length");
  if (!fill(sizeof length + length)) return std::nullopt;
  taken_ += sizeof length + length;
  return std::string_view(incoming_.data() + taken_ - length, length);
}

std::optional<wire::Message> MessageStream::receive() {
  const auto frame = receive_frame();
  if (!frame) return std::nullopt;
  wire::Message message = wire::decode(*frame);
  if (taken_ == filled_ && incoming_.size() > usual_room) {
    std::string().swap(incoming_);  // a long message's memory goes back
    taken_ = filled_ = 0;
  }
  return message;
}

void MessageStream::add_to(Waiting& waiting) const {
  waiting.on_readable(socket_.get());
  if (!outgoing_.empty()) waiting.on_writable(socket_.get());
}

}  // namespace dicemill
