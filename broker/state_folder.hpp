#pragma once

#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"
#include "common/protocol/token.hpp"

namespace dicemill {

/// `$XDG_STATE_HOME/dicemill/broker`, or the same under `~/.local/state`.
fs::path default_state_folder();

/// A running broker's hold on the private folder that makes it the same farm after a restart.
class StateFolder {
 public:
  /// Creates the folder and its master secret if they are missing. Throws an Error if another
  /// broker holds it.
  explicit StateFolder(const fs::path& path);

  /// As it is now; it changes when a role is rotated.
  [[nodiscard]] Key master();
  /// Readable if a role was rotated since the last call of `master`.
  [[nodiscard]] int rotations() const { return rotations_.get(); }
  [[nodiscard]] fs::path files() const { return path_ / "job-files"; }
  [[nodiscard]] fs::path tune_rules() const { return path_ / "tune-rules"; }
  [[nodiscard]] fs::path holders() const { return path_ / "holders"; }
  /// Sets the address that tokens name.
  void advertise(const Address& address) const;

 private:
  fs::path path_;
  Descriptor lock_;
  Descriptor rotations_;
};

/// A token of the farm whose state is in `folder`; its broker need not be running.
Token issue_token(const fs::path& folder, Role role);

/// Revokes all of this role's tokens so far, also for a broker that is running.
void rotate_role(const fs::path& folder, Role role);

}  // namespace dicemill
