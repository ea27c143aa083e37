#include "common/base/os/descriptor_passing.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace dicemill {
namespace {

// It has room for one descriptor, and the kernel closes any more that were sent.
struct DescriptorMessage {
  char byte = 0;
  iovec content{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &content,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = CMSG_LEN(sizeof(int))};
};

}  // namespace

bool send_descriptor(int socket, const Descriptor& sent, char byte) {
  DescriptorMessage packet{byte};
  auto* header = reinterpret_cast<cmsghdr*>(packet.control.data());
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = sent.get();
  std::memcpy(CMSG_DATA(header), &number, sizeof number);
  return TEMP_FAILURE_RETRY(sendmsg(socket, &packet.message, MSG_NOSIGNAL)) > 0;
}

ReceivedDescriptor receive_descriptor(int socket) {
  DescriptorMessage packet;
  if (recvmsg(socket, &packet.message, MSG_CMSG_CLOEXEC) <= 0) return {};
  int number = -1;
  const cmsghdr* header = CMSG_FIRSTHDR(&packet.message);
  if (header != nullptr && header->cmsg_type == SCM_RIGHTS)
    std::memcpy(&number, CMSG_DATA(header), sizeof number);
  return {Descriptor(number), packet.byte};
}

}  // namespace dicemill
