#include "common/protocol/token.hpp"

#include <doctest/doctest.h>

#include <set>

#include "common/base/error.hpp"

namespace dicemill {

using doctest::Contains;

TEST_CASE("a token survives being written down, also on Windows") {
  for (const Address& address : {Address{"ada", 7440}, Address{"::1", 9}, Address{"/tmp/a b:c"}}) {
    const Token token = make_token(new_master_secret(), Role::submit, address);
    CHECK(parse_token(format_token(token)) == token);
    CHECK(parse_token("\xef\xbb\xbf " + format_token(token) + "\r\n\r\n") == token);
  }
}

TEST_CASE("any change to a token is noticed") {
  const std::string good =
      format_token(make_token(new_master_secret(), Role::watch, {"ada", 7440}));
  for (std::size_t at = 0; at < good.size(); ++at) {
    std::string changed = good;
    changed[at] = changed[at] == 'x' ? 'y' : 'x';
    CHECK_THROWS_AS(parse_token(changed), InputError);
    CHECK_THROWS_AS(parse_token(good.substr(0, at)), InputError);
  }
  CHECK_THROWS_WITH(parse_token(good.substr(0, 80)), Contains("damaged or cut short"));
  CHECK_THROWS_WITH(parse_token("worker.token"), Contains("@FILE"));
  CHECK_THROWS_WITH(parse_token(" \n"), Contains("empty"));
}

TEST_CASE("no token holds another role's secret, or the broker's") {
  const Key master = new_master_secret();
  std::set<Key> keys = {master, broker_secret(master), public_key(broker_secret(master))};
  for (const Role role : all_roles) keys.insert(make_token(master, role, {}).secret);
  CHECK(keys.size() == 6);
}

TEST_CASE("an address may leave out its host or its port") {
  const auto read = [](const char* text) { return parse_address(text, {"*", 7440}).text(); };
  CHECK(read("") == "*:7440");
  CHECK(read("ada") == "ada:7440");
  CHECK(read("9000") == "*:9000");
  CHECK(read(":9000") == "*:9000");
  CHECK(read("127.0.0.1:9000") == "127.0.0.1:9000");
  CHECK(read("[::1]:9000") == "[::1]:9000");
  CHECK(read("::1") == "[::1]:7440");
  for (const char* bad :
       {"ada:", "ada:0", "ada:65534", "ada:99999", "ada:x", "tcp://ada:1", "a b"}) {
    CHECK_THROWS_AS(read(bad), InputError);
  }
}

}  // namespace dicemill
