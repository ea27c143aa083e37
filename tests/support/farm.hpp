#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/os/process.hpp"

// Real `dicemill` processes on loopback, each killed when its object ends.

namespace dicemill {

/// The first of three neighbouring loopback ports that are free now.
std::uint16_t free_ports();

/// The processes that descend from this one, and have not ended.
std::vector<pid_t> descendants(pid_t process);
bool is_running(pid_t process);

bool has_landlock();

/// `dicemill` with these arguments, running in the background. On a kernel without Landlock, a
/// worker or a sampler service also gets `--no-sandbox`.
class Background {
 public:
  explicit Background(const std::vector<std::string>& arguments,
                      std::optional<std::vector<std::string>> environment = std::nullopt);

  [[nodiscard]] std::string out() const { return out_.text(); }
  [[nodiscard]] std::string err() const { return err_.text(); }
  /// Waits until it has printed this on either stream; throws with all that it printed otherwise.
  void await(std::string_view text);
  /// Waits for its end; throws if that does not come.
  Exit finish();
  [[nodiscard]] Child& process() { return child_; }

 private:
  Capture out_;
  Capture err_;
  Child child_;
};

/// A broker with a state folder of its own. It is listening once this is made.
class TestBroker {
 public:
  TestBroker();

  /// `role` is "worker", "submit" or "watch".
  [[nodiscard]] std::string token(const std::string& role) const;
  /// What `status --json` prints.
  [[nodiscard]] std::string status() const;
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  [[nodiscard]] const fs::path& state() const { return state_.path(); }

  [[nodiscard]] Child& process() { return process_.value().process(); }

  /// As `kill -9` does.
  void kill() { process_.reset(); }
  /// Starts it again, with the same state and address.
  void start();

 private:
  TemporaryDirectory state_;
  std::uint16_t port_ = 0;
  std::optional<Background> process_;
};

/// A worker at normal priority. It has joined once this is made.
class TestWorker : public Background {
 public:
  TestWorker(const TestBroker& broker, const std::string& name,
             const std::vector<std::string>& flags = {"--device", "cpu", "--threads", "1"},
             std::optional<std::vector<std::string>> environment = std::nullopt);
};

}  // namespace dicemill
