#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dicemill {

/// What the holder of a token may do. Every role may also watch.
enum class Role : std::uint8_t { worker, submit, watch };

inline constexpr std::array all_roles = {Role::worker, Role::submit, Role::watch};

std::string_view role_name(Role role);
std::optional<Role> find_role(std::string_view name);

/// Where a broker listens.
struct Address {
  /// A name or an IP address; for a private farm, the folder that holds its sockets.
  std::string host;
  /// The first of three; 0 for a private farm.
  std::uint16_t port = 0;

  [[nodiscard]] bool is_private() const { return port == 0; }
  /// In the sandbox of a submitted job, the sampler service carries the messages.
  static Address of_relay() { return {"relay"}; }
  /// "ada:7440", "[::1]:7440", or the folder.
  [[nodiscard]] std::string text() const;
  bool operator==(const Address&) const = default;
};

inline constexpr std::uint16_t default_port = 7440;

/// Reads HOST:PORT, HOST, :PORT or PORT; what is left out comes from `defaults`. Throws an
/// InputError.
Address parse_address(std::string_view text, const Address& defaults);

/// A Curve25519 key, or the master secret that a farm's keys come from.
using Key = std::array<unsigned char, 32>;

Key new_master_secret();
/// Secret keys, derived one way: none of them reveals the master secret or another key.
Key broker_secret(const Key& master);
Key role_secret(const Key& master, Role role);
/// The master secret of the same farm, in which this role alone has a new secret.
Key with_rotated_role(Key master, Role role);
/// For a submit token that is issued to a name. `salt` is random, and the broker keeps it.
Key personal_secret(const Key& master, std::string_view salt);
Key public_key(const Key& secret);

/// All that it takes to join a farm in one role.
struct Token {
  Role role = Role::watch;
  Address address;
  /// The broker's public key, with which nobody can pose as the broker.
  Key broker_key{};
  Key secret{};

  bool operator==(const Token&) const = default;
};

Token make_token(const Key& master, Role role, const Address& address);

/// One line that needs no quoting in a shell.
std::string format_token(const Token& token);

/// Ignores white space and a byte order mark around the token. Throws an InputError that says what
/// is wrong with it, and never quotes it.
Token parse_token(std::string_view text);

/// Throws an InputError that says how to get the right token.
void require_role(const Token& token, Role role);

}  // namespace dicemill
