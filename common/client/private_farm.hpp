#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "common/base/os/process.hpp"
#include "common/protocol/device_options.hpp"
#include "common/protocol/token.hpp"

namespace dicemill {

/// A broker and a worker on this machine that the network cannot reach. They vanish, with their
/// folder, when this object or this process ends, however that happens.
class PrivateFarm {
 public:
  /// Throws an InputError if this machine cannot meet the options. `program` is `dicemill`.
  explicit PrivateFarm(const DeviceOptions& options, const fs::path& program = own_program());
  PrivateFarm(const PrivateFarm&) = delete;
  PrivateFarm& operator=(const PrivateFarm&) = delete;
  ~PrivateFarm();

  /// A submit token.
  [[nodiscard]] const Token& token() const { return token_; }

  /// Throws an Error that says how, if the broker or the worker has ended. Two system calls, from
  /// any thread.
  void check_alive();

 private:
  void start(const DeviceOptions& options, const fs::path& program);
  void stop();

  Capture broker_errors_;
  Capture worker_errors_;
  std::optional<Child> broker_;
  std::optional<Child> worker_;
  Token token_;
  std::mutex checking_;
};

/// How a private farm and its children hear from each other: the bytes up to a zero, or nothing if
/// the stream ends first.
std::optional<std::string> read_to_zero(int descriptor);

}  // namespace dicemill
