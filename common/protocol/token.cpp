#include "common/protocol/token.hpp"

#include <sodium.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/base/error.hpp"
#include "common/base/hash.hpp"

namespace dicemill {
namespace {

// A token reads dicemill1:ROLE:ADDRESS:KEYS:CHECKSUM.
constexpr std::string_view family = "dicemill";
constexpr std::string_view token_prefix = "dicemill1:";
constexpr std::size_t checksum_length = 8;
constexpr int base64 = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
using KeyPair = std::array<unsigned char, 2 * sizeof(Key)>;

void start_sodium() {
  if (sodium_init() < 0) throw Error("cannot start libsodium");
}

// A master secret is 208 random bits, then a 16-bit count of rotations for each role.
constexpr std::size_t random_bytes = sizeof(Key) - 2 * all_roles.size();

std::size_t place_of_count(Role role) { return random_bytes + 2 * static_cast<std::size_t>(role); }

Key derive(Key master, std::uint64_t index) {
  start_sodium();
  std::fill(master.begin() + random_bytes, master.end(), 0);
  Key key{};
  crypto_kdf_derive_from_key(key.data(), key.size(), index, "dicemill", master.data());
  return key;
}

std::string checksum(std::string_view text) {
  return content_hash(text).substr(0, checksum_length);
}

std::string_view trim(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

[[noreturn]] void throw_damaged() {
  throw InputError(
      "the farm's token is damaged or cut short; copy it again, whole, from `dicemill token`");
}

std::string_view take_last_field(std::string_view& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) throw_damaged();
  const std::string_view field = text.substr(colon + 1);
  text = text.substr(0, colon);
  return field;
}

std::optional<std::uint16_t> read_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto read = std::from_chars(text.begin(), text.end(), port);
  if (read.ec != std::errc() || read.ptr != text.end()) return std::nullopt;
  return port;
}

}  // namespace

std::string_view role_name(Role role) {
  constexpr std::array<std::string_view, all_roles.size()> names = {"worker", "submit", "watch"};
  return names.at(static_cast<std::size_t>(role));
}

std::optional<Role> find_role(std::string_view name) {
  for (const Role role : all_roles) {
    if (role_name(role) == name) return role;
  }
  return std::nullopt;
}

std::string Address::text() const {
  if (is_private()) return host;
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

Address parse_address(std::string_view text, const Address& defaults) {
  std::string_view host = text;
  std::optional<std::uint16_t> port = defaults.port;
  const bool bare_ipv6 = !text.starts_with('[') && std::count(text.begin(), text.end(), ':') > 1;
  if (!text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos) {
    host = {};
    port = read_port(text);
  } else if (!bare_ipv6 && !text.ends_with(']') && text.find(':') != std::string_view::npos) {
    port = read_port(take_last_field(host));
  }
  if (!port || *port == 0 || *port > 65533) {
    throw InputError("'{}' needs a port from 1 to 65533, as in HOST:{}", text, default_port);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view(".-_:%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (host != "*" && !std::all_of(host.begin(), host.end(), is_plain)) {
    throw InputError("'{}' is not a host name or an IP address", host);
  }
  return {host.empty() ? defaults.host : std::string(host), *port};
}

Key new_master_secret() {
  start_sodium();
  Key master{};
  crypto_kdf_keygen(master.data());
  return master;
}

Key broker_secret(const Key& master) { return derive(master, 0); }

Key role_secret(const Key& master, Role role) {
  const std::size_t place = place_of_count(role);
  const std::uint64_t rotations = master[place] + 256U * master[place + 1];
  return derive(master, 256 * rotations + 1 + static_cast<std::uint64_t>(role));
}

Key with_rotated_role(Key master, Role role) {
  const std::size_t place = place_of_count(role);
  if (++master[place] == 0) ++master[place + 1];
  return master;
}

Key personal_secret(const Key& master, std::string_view salt) {
  const Key shared = role_secret(master, Role::submit);
  Key key{};
  crypto_generichash(key.data(), key.size(), reinterpret_cast<const unsigned char*>(salt.data()),
                     salt.size(), shared.data(), shared.size());
  return key;
}

Key public_key(const Key& secret) {
  start_sodium();
  Key key{};
  crypto_scalarmult_base(key.data(), secret.data());
  return key;
}

Token make_token(const Key& master, Role role, const Address& address) {
  return {role, address, public_key(broker_secret(master)), role_secret(master, role)};
}

std::string format_token(const Token& token) {
  KeyPair keys{};
  std::copy(token.secret.begin(), token.secret.end(),
            std::copy(token.broker_key.begin(), token.broker_key.end(), keys.begin()));
  std::array<char, sodium_base64_ENCODED_LEN(sizeof keys, base64)> encoded{};
  sodium_bin2base64(encoded.data(), encoded.size(), keys.data(), keys.size(), base64);
  const std::string body = fmt::format("{}{}:{}:{}:{}", token_prefix, role_name(token.role),
                                       token.address.host, token.address.port, encoded.data());
  return body + ':' + checksum(body);
}

Token parse_token(std::string_view text) {
  text = trim(text);
  if (text.empty()) throw InputError("the farm's token is empty; get one with `dicemill token`");
  if (!text.starts_with(family)) {
    throw InputError(
        "that is not a farm's token: one starts with '{}'. Get one with `dicemill token` on the "
        "broker's machine; for a file that holds one, write @FILE",
        token_prefix);
  }
  const std::string_view sum = take_last_field(text);
  if (sum != checksum(text)) throw_damaged();
  if (!text.starts_with(token_prefix)) {
    throw InputError("the farm's token is from another version of dicemill than this one, {}",
                     DICEMILL_VERSION);
  }
  text.remove_prefix(token_prefix.size());

  const std::string_view encoded = take_last_field(text);
  const auto port = read_port(take_last_field(text));
  const std::size_t colon = text.find(':');
  const auto role = find_role(text.substr(0, colon));
  KeyPair keys{};
  std::size_t length = 0;
  if (!port || !role || colon == std::string_view::npos ||
      sodium_base642bin(keys.data(), keys.size(), encoded.data(), encoded.size(), nullptr, &length,
                        nullptr, base64) != 0 ||
      length != keys.size()) {
    throw_damaged();
  }
  Token token{*role, {std::string(text.substr(colon + 1)), *port}};
  std::copy_n(keys.begin(), sizeof(Key), token.broker_key.begin());
  std::copy_n(keys.begin() + sizeof(Key), sizeof(Key), token.secret.begin());
  return token;
}

void require_role(const Token& token, Role role) {
  if (token.role == role) return;
  throw InputError(
      "this takes a {0} token, not a {1} token; get one with `dicemill token {0}` on the broker's "
      "machine",
      role_name(role), role_name(token.role));
}

}  // namespace dicemill
