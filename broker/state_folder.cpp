#include "broker/state_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "broker/people.hpp"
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

// In place, so that the file keeps its owner, and a running broker its watch on it.
void rewrite_master(const fs::path& folder, std::optional<Role> rotated) {
  const fs::path path = folder / "secret";
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || flock(file.get(), LOCK_EX) != 0) throw_errno("change " + path.string());
  Key master = read_master(folder);
  if (rotated) master = with_rotated_role(master, *rotated);
  write_all(file.get(), std::string(master.begin(), master.end()));
  if (fsync(file.get()) != 0) throw_errno("change " + path.string());
}

}  // namespace

StateFolder::StateFolder(const fs::path& path)
    : path_(path), lock_(lock_state_folder(path, "broker")) {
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

Token issue_personal_token(const fs::path& folder, const std::string& name) {
  Token token = issue_token(folder, Role::submit);
  token.secret = personal_secret(read_master(folder), add_person(people_file(folder), name));
  return token;
}

void revoke_personal_token(const fs::path& folder, const std::string& name) {
  remove_person(people_file(folder), name);
  rewrite_master(folder, std::nullopt);  // so that a running broker checks all its peers again
}

void rotate_role(const fs::path& folder, Role role) { rewrite_master(folder, role); }

}  // namespace dicemill
