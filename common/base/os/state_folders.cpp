#include "common/base/os/state_folders.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>

#include "common/base/error.hpp"

namespace dicemill {

fs::path default_state_folder(std::string_view command) {
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state != nullptr && *state != '\0') return fs::path(state) / "dicemill" / command;
  if (home != nullptr && *home != '\0') return fs::path(home) / ".local/state/dicemill" / command;
  throw InputError("no folder for the {}'s state: give --state DIR, or set HOME", command);
}

Descriptor lock_state_folder(const fs::path& path, std::string_view command) {
  std::error_code error;
  if (fs::create_directories(path, error) || (!error && fs::is_empty(path, error))) {
    chmod(path.c_str(), S_IRWXU);
  }
  if (error) {
    throw InputError("cannot use {} for the {}'s state: {}; choose a folder with --state DIR",
                     path.string(), command, error.message());
  }
  Descriptor lock(open((path / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock) throw_unwritten(path / "lock", errno);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw_errno("lock " + path.string());
    throw Error("another {} is running on {}; stop it, or give this one its own --state DIR",
                command, path.string());
  }
  remove_leftovers(path);
  return lock;
}

}  // namespace dicemill
