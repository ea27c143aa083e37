#include "common/protocol/transport/interfaces.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>
#include <tuple>

#include "common/base/os/descriptor.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t no_default_route = std::numeric_limits<std::uint64_t>::max();

std::uint64_t default_route_metric(const std::string& interface) {
  std::uint64_t least = no_default_route;
  std::ifstream routes("/proc/self/net/route");
  for (std::string line; std::getline(routes, line);) {
    std::string name;
    std::string other;
    std::string mask;
    std::uint64_t metric = 0;
    std::istringstream(line) >> name >> other >> other >> other >> other >> other >> metric >> mask;
    if (name == interface && mask == "00000000") least = std::min(least, metric);
  }
  return least;
}

// Not from /sys, which may show another network namespace.
std::string driver_of(const std::string& interface) {
  const Descriptor handle(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO};
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&info);
  return ioctl(handle.get(), SIOCETHTOOL, &request) == 0 ? info.driver : "";
}

struct RoutedAddress {
  OutwardAddress outward;
  std::uint64_t metric = no_default_route;

  [[nodiscard]] auto rank() const {
    return std::tuple(outward.kind, metric, outward.address.starts_with("169.254."));
  }
};

std::optional<RoutedAddress> routed_address(const ifaddrs& entry) {
  if (entry.ifa_addr == nullptr || entry.ifa_addr->sa_family != AF_INET ||
      (entry.ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING) {
    return std::nullopt;
  }
  const std::string label = entry.ifa_name;  // such as eth0:1
  const std::string name = label.substr(0, label.find(':'));
  const std::string driver = driver_of(name);
  const std::uint64_t metric = default_route_metric(name);
  // Such a bridge, as docker0 is, leads only to this machine's own guests.
  if (driver == "bridge" && metric == no_default_route) return std::nullopt;

  const bool is_tunnel =
      driver == "veth" || driver == "tun" || (entry.ifa_flags & IFF_POINTOPOINT) != 0;
  std::array<char, INET_ADDRSTRLEN> text{};
  inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(entry.ifa_addr)->sin_addr, text.data(),
            text.size());
  using Kind = OutwardAddress::Kind;
  return RoutedAddress{{text.data(), name, is_tunnel ? Kind::tunnel : Kind::network}, metric};
}

}  // namespace

OutwardAddress outward_address() {
  RoutedAddress best{{"127.0.0.1", "lo"}};
  ifaddrs* entries = nullptr;
  if (getifaddrs(&entries) != 0) return best.outward;
  for (const ifaddrs* entry = entries; entry != nullptr; entry = entry->ifa_next) {
    const auto found = routed_address(*entry);
    if (found && found->rank() < best.rank()) best = *found;
  }
  freeifaddrs(entries);
  return best.outward;
}

}  // namespace dicemill
