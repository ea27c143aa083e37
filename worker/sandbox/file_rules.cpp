#include "worker/sandbox/file_rules.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

// Debian 12's header only has the rights of Landlock version 2.
constexpr std::uint64_t right_to_truncate = 1U << 14U;
constexpr std::uint64_t right_to_control_devices = 1U << 15U;
constexpr std::uint64_t own_sockets_and_signals_only = 3;
struct RulesetAttributes {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scopes = 0;
};

constexpr std::uint64_t rights_to_open = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE;
constexpr std::uint64_t rights_of_a_file =
    rights_to_open | LANDLOCK_ACCESS_FS_WRITE_FILE | right_to_truncate | right_to_control_devices;

std::uint64_t rights_of_version(long version) {
  if (version >= 5) return 2 * right_to_control_devices - 1;
  if (version >= 3) return 2 * right_to_truncate - 1;
  return version == 2 ? right_to_truncate - 1 : right_to_truncate / 2 - 1;
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

}  // namespace

FileRules::FileRules() {
  const long version =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (version < 0) throw_errno("use Landlock");
  known_rights_ = rights_of_version(version);
  const RulesetAttributes attributes{.files = known_rights_,
                                     .scopes = version >= 6 ? own_sockets_and_signals_only : 0};
  ruleset_ = Descriptor(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
  if (!ruleset_) throw_errno("use Landlock");
}

void FileRules::allow(const fs::path& path, std::uint64_t rights) {
  const Descriptor place(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status = {};
  if (!place || fstat(place.get(), &status) != 0) return;
  if (!S_ISDIR(status.st_mode)) rights &= rights_of_a_file;
  const landlock_path_beneath_attr rule{rights & known_rights_, place.get()};
  // A rule that the kernel refuses allows nothing, which is safe.
  syscall(SYS_landlock_add_rule, ruleset_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

void FileRules::allow_reading(const fs::path& path, const std::vector<fs::path>& withheld) {
  std::error_code missing;
  std::vector<fs::path> real;
  for (const fs::path& secret : withheld) {
    const fs::path found = fs::canonical(secret, missing);
    real.push_back(missing ? secret.lexically_normal() : found);
  }
  const fs::path start = fs::canonical(path, missing);
  if (!missing) allow_around(start, real);
}

// Landlock cannot exclude part of a folder, so a folder that holds a secret is allowed entry by
// entry.
void FileRules::allow_around(const fs::path& path, const std::vector<fs::path>& withheld) {
  bool holds_secret = false;
  for (const fs::path& secret : withheld) {
    if (lies_in(path, secret)) return;
    holds_secret = holds_secret || lies_in(secret, path);
  }
  if (!holds_secret) return allow(path, rights_to_open | LANDLOCK_ACCESS_FS_READ_DIR);
  allow(path, LANDLOCK_ACCESS_FS_READ_DIR);
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(path, unreadable)) {
    if (!entry.is_symlink(unreadable)) allow_around(entry, withheld);
  }
}

void FileRules::allow_opening(const fs::path& folder) { allow(folder, rights_to_open); }

void FileRules::allow_listing(const fs::path& folder) {
  allow(folder, LANDLOCK_ACCESS_FS_READ_DIR);
}

void FileRules::allow_device(const fs::path& node) { allow(node, rights_of_a_file); }

void FileRules::allow_writing(const fs::path& folder) {
  allow(folder, known_rights_ & ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK));
}

void FileRules::enforce() const {
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_landlock_restrict_self, ruleset_.get(), 0) != 0) {
    throw_errno("use Landlock");
  }
}

}  // namespace dicemill
