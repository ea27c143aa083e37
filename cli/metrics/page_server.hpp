#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/protocol/token.hpp"

namespace dicemill {

/// Serves /metrics over HTTP, on a thread of its own, for as long as it lives.
class PageServer {
 public:
  /// That thread calls `page` for each request. Throws an Error if it cannot listen.
  PageServer(const Address& address, std::function<std::string()> page);
  PageServer(const PageServer&) = delete;
  PageServer& operator=(const PageServer&) = delete;
  ~PageServer();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dicemill
