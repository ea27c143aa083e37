#include "broker/state_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

constexpr std::size_t largest_state_file = 1U << 20U;

// True also where we may not look, so that reading it says why.
bool may_exist(const fs::path& path) { return access(path.c_str(), F_OK) == 0 || errno != ENOENT; }

Key read_master(const fs::path& folder) {
  const fs::path path = folder / "secret";
  const std::string bytes = read_file(path, largest_state_file);
  Key master{};
  if (bytes.size() != master.size()) {
    throw Error("{} is damaged; restore it, or remove it to start a new farm with new tokens",
                path.string());
  }
  std::copy(bytes.begin(), bytes.end(), master.begin());
  return master;
}

}  // namespace

fs::path default_state_folder() {
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state != nullptr && *state != '\0') return fs::path(state) / "dicemill/broker";
  if (home != nullptr && *home != '\0') return fs::path(home) / ".local/state/dicemill/broker";
  throw InputError("no folder for the broker's state: give --state DIR, or set HOME");
}

StateFolder::StateFolder(const fs::path& path) : path_(path) {
  std::error_code error;
  if (fs::create_directories(path, error) || (!error && fs::is_empty(path, error))) {
    chmod(path.c_str(), S_IRWXU);
  }
  if (error) {
    throw InputError("cannot use {} for the broker's state: {}; choose a folder with --state DIR",
                     path.string(), error.message());
  }
  lock_ =
      Descriptor(open((path / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock_) throw_unwritten(path / "lock", errno);
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw_errno("lock " + path.string());
    throw Error("another broker is running on {}; stop it, or give this one its own --state DIR",
                path.string());
  }
  remove_leftovers(path);
  if (!may_exist(path / "secret")) {
    const Key master = new_master_secret();
    write_durable_file(path / "secret", std::string(master.begin(), master.end()));
  }
  // A copy from a backup may have lost its mode.
  if (chmod((path / "secret").c_str(), S_IRUSR | S_IWUSR) != 0) {
    throw_errno("make " + (path / "secret").string() + " private");
  }
  rotations_ = Descriptor(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  if (!rotations_) throw_errno("use inotify");
}

Key StateFolder::master() {
  std::array<char, 4096> events{};
  while (read(rotations_.get(), events.data(), events.size()) > 0) {
  }
  // Each time, since the file may have been replaced.
  const fs::path secret = path_ / "secret";
  if (inotify_add_watch(rotations_.get(), secret.c_str(), IN_MODIFY) < 0) {
    throw_errno("watch " + secret.string());
  }
  return read_master(path_);
}

void StateFolder::advertise(const Address& address) const {
  const fs::path file = path_ / "address";
  const std::string text = address.text() + '\n';
  // A broker can then restart on a full disk.
  if (fs::is_regular_file(file) && read_file(file, largest_state_file) == text) return;
  write_durable_file(file, text);
}

Token issue_token(const fs::path& folder, Role role) {
  if (!may_exist(folder / "address")) {
    throw InputError(
        "no broker has run on {}; start `dicemill broker` first, on this machine and with the "
        "same --state",
        folder.string());
  }
  const std::string address = read_file(folder / "address", largest_state_file);
  return make_token(read_master(folder), role,
                    parse_address(address.substr(0, address.find('\n')), {"", default_port}));
}

// In place, so that the file keeps its owner, and a running broker its watch on it.
void rotate_role(const fs::path& folder, Role role) {
  const fs::path path = folder / "secret";
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || flock(file.get(), LOCK_EX) != 0) throw_errno("change " + path.string());
  const Key master = with_rotated_role(read_master(folder), role);
  write_all(file.get(), std::string(master.begin(), master.end()));
  if (fsync(file.get()) != 0) throw_errno("change " + path.string());
}

}  // namespace dicemill
