#include "protocol/host.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <fstream>

#include "base/hash.hpp"

namespace dicemill {
namespace {

// Empty for loopback, and for anything but IPv4.
std::string outer_address(const sockaddr* address) {
  if (address == nullptr || address->sa_family != AF_INET) return {};
  std::array<char, INET_ADDRSTRLEN> text{};
  inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(address)->sin_addr, text.data(),
            text.size());
  return std::string_view(text.data()).starts_with("127.") ? "" : text.data();
}

bool resolves_outward(const std::string& name) {
  addrinfo hints{};
  hints.ai_family = AF_INET;
  addrinfo* found = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0) return false;
  const bool outward = !outer_address(found->ai_addr).empty();
  freeaddrinfo(found);
  return outward;
}

}  // namespace

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.front() == '\0' ? "localhost" : name.data();
}

std::string host_identity() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return boot.empty() ? "" : content_hash(boot);
}

std::string first_interface_address() {
  std::string address;
  ifaddrs* interfaces = nullptr;
  if (getifaddrs(&interfaces) == 0) {
    for (const ifaddrs* one = interfaces; one != nullptr && address.empty(); one = one->ifa_next) {
      if ((one->ifa_flags & IFF_RUNNING) != 0) address = outer_address(one->ifa_addr);
    }
    freeifaddrs(interfaces);
  }
  return address.empty() ? "127.0.0.1" : address;
}

bool is_ip_address(const std::string& text) {
  in6_addr address{};
  return text.find('\0') == std::string::npos && (inet_pton(AF_INET, text.c_str(), &address) == 1 ||
                                                  inet_pton(AF_INET6, text.c_str(), &address) == 1);
}

std::string reachable_host() {
  return resolves_outward(host_name()) ? host_name() : first_interface_address();
}

}  // namespace dicemill
