#pragma once

#include "common/base/os/state_folders.hpp"
#include "common/protocol/token.hpp"

namespace dicemill {

inline fs::path people_file(const fs::path& folder) { return folder / "people"; }

/// A running broker's hold on the private folder that makes it the same farm after a restart.
class StateFolder {
 public:
  /// Creates the folder and its master secret if they are missing. Throws an Error if another
  /// broker holds it.
  explicit StateFolder(const fs::path& path);

  /// As it is now; it changes when a role is rotated.
  [[nodiscard]] Key master();
  /// Readable if a token was revoked since the last call of `master`.
  [[nodiscard]] int rotations() const { return rotations_.get(); }
  [[nodiscard]] fs::path files() const { return path_ / "job-files"; }
  [[nodiscard]] fs::path tune_rules() const { return path_ / "tune-rules"; }
  [[nodiscard]] fs::path holders() const { return path_ / "holders"; }
  [[nodiscard]] fs::path people() const { return people_file(path_); }
  /// Sets the address that tokens name.
  void advertise(const Address& address) const;

 private:
  fs::path path_;
  Descriptor lock_;
  Descriptor rotations_;
};

/// A token of the farm whose state is in `folder`; its broker need not be running.
Token issue_token(const fs::path& folder, Role role);

/// The same for the submit token of one person, who is added if they have none.
Token issue_personal_token(const fs::path& folder, const std::string& name);

/// Also for a broker that is running.
void revoke_personal_token(const fs::path& folder, const std::string& name);

/// Revokes all of this role's tokens so far, also for a broker that is running.
void rotate_role(const fs::path& folder, Role role);

}  // namespace dicemill
