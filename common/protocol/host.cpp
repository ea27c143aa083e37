#include "common/protocol/host.hpp"

#include <arpa/inet.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <fstream>

#include "common/base/hash.hpp"

namespace dicemill {

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.front() == '\0' ? "localhost" : name.data();
}

std::string user_name() {
  passwd user{};
  passwd* found = nullptr;
  std::array<char, 16384> room{};
  getpwuid_r(getuid(), &user, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(getuid());
}

std::string host_identity() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return boot.empty() ? "" : content_hash(boot);
}

bool is_ip_address(const std::string& text) {
  in6_addr address{};
  return text.find('\0') == std::string::npos && (inet_pton(AF_INET, text.c_str(), &address) == 1 ||
                                                  inet_pton(AF_INET6, text.c_str(), &address) == 1);
}

}  // namespace dicemill
