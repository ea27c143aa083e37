#include "worker/owner/hold.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "common/base/error.hpp"
#include "common/protocol/host.hpp"
#include "worker/owner/system_files.hpp"

namespace dicemill {
namespace {

const char* hold_file(Hold::Kind kind) { return kind == Hold::Kind::pause ? "pause" : "drain"; }

std::string variable_or_empty(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void remove_hold(const fs::path& folder, Hold::Kind kind) {
  const fs::path file = folder / hold_file(kind);
  if (access(file.c_str(), F_OK) == 0 && unlink(file.c_str()) != 0) {
    throw_errno("remove " + file.string());
  }
}

}  // namespace

std::string Hold::end_text() const {
  std::tm local{};
  if (until == 0 || localtime_r(&until, &local) == nullptr) return "";
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), " until %F %R", &local);
  return text.data();
}

std::vector<fs::path> hold_folders(const std::optional<std::string>& chosen) {
  const std::string named = chosen.value_or(variable_or_empty("DICEMILL_OWNER_DIR"));
  if (!named.empty()) return {fs::absolute(named)};
  const fs::path state = variable_or_empty("XDG_STATE_HOME");
  const fs::path home = variable_or_empty("HOME");
  if (state.empty() && home.empty()) return {machine_hold_folder};
  // A lab's machines may share their home folders.
  return {machine_hold_folder,
          (state.empty() ? home / ".local/state" : state) / "dicemill/owner" / host_name()};
}

std::optional<Hold> find_hold(const std::vector<fs::path>& folders, std::time_t now) {
  for (const Hold::Kind kind : {Hold::Kind::pause, Hold::Kind::drain}) {
    for (const fs::path& folder : folders) {
      const fs::path file = folder / hold_file(kind);
      if (access(file.c_str(), F_OK) != 0) continue;
      // A file that is empty, or that we cannot read, means a hold with no end.
      const std::string text = peek_line(file);
      const bool has_end = text.find_first_not_of("0123456789") == std::string::npos;
      Hold hold{kind};
      if (has_end) std::istringstream(text) >> hold.until;
      if (hold.until == 0 || now < hold.until) return hold;
    }
  }
  return std::nullopt;
}

fs::path place_hold(const std::vector<fs::path>& folders, const Hold& hold) {
  const fs::path& folder = *std::find_if(folders.begin(), folders.end() - 1, [](const auto& one) {
    return access(one.c_str(), W_OK) == 0;
  });
  std::error_code ignored;  // the write below reports any problem
  fs::create_directories(folder, ignored);
  const fs::path file = folder / hold_file(hold.kind);
  write_file(file, hold.until == 0 ? "" : fmt::format("{}\n", hold.until));
  // The worker may be another user.
  fs::permissions(file, fs::perms::group_read | fs::perms::others_read, fs::perm_options::add);
  remove_hold(folder, hold.kind == Hold::Kind::pause ? Hold::Kind::drain : Hold::Kind::pause);
  return folder;
}

void lift_holds(const std::vector<fs::path>& folders) {
  for (const fs::path& folder : folders) {
    remove_hold(folder, Hold::Kind::pause);
    remove_hold(folder, Hold::Kind::drain);
  }
}

}  // namespace dicemill
