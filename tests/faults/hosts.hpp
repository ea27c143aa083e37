#pragma once

#include <list>
#include <string>
#include <vector>

#include "common/base/os/process.hpp"

namespace dicemill {

/// Hosts around a hub, each a network namespace. They belong to a user namespace of their own, so
/// they take no rights, cannot touch this machine's network, and vanish with this object. The hosts
/// can only dial out: their firewalls drop every connection that comes in.
class Hosts {
 public:
  static constexpr std::size_t hub = 0;
  static constexpr const char* hub_address = "10.77.0.1";

  /// Why this machine cannot make any; empty if it can.
  static std::string obstacle();

  /// The hosts are numbered from 1.
  explicit Hosts(std::size_t count);

  /// The words that run a command there.
  [[nodiscard]] std::vector<std::string> enter(std::size_t host) const;
  /// Drops all packets to and from a host without a word to either side, as a pulled cable does.
  void cut_off(std::size_t host) const;
  void reconnect(std::size_t host) const;
  /// Whether cutting it off has ever stopped a packet.
  [[nodiscard]] bool has_lost_packets(std::size_t host) const;

 private:
  void add_namespace(std::vector<std::string> words);
  std::string shell(std::size_t host, const std::string& script) const;

  Pipe lifeline_;
  std::list<Child> holders_;
  std::vector<pid_t> ids_;
};

}  // namespace dicemill
