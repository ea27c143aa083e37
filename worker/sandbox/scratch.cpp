#include "worker/sandbox/scratch.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/process.hpp"

namespace dicemill {
namespace {

// Empty if the lock cannot be had.
Descriptor lock_folder(const fs::path& path, int how) {
  Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return TEMP_FAILURE_RETRY(flock(folder.get(), how)) == 0 ? std::move(folder) : Descriptor();
}

void remove_scratch(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error) return;
  // A job may leave folders that are read-only, or nested deeper than we can open.
  try {
    run_command({.arguments = {"chmod", "-R", "u+rwx", path}});
    run_command({.arguments = {"rm", "-rf", path}});
  } catch (const Error&) {
    // The next executor tries again.
  }
}

}  // namespace

Scratch::Scratch(const fs::path& parent) {
  fs::create_directories(parent);
  std::vector<std::pair<fs::path, Descriptor>> abandoned;
  {
    // Nobody may take a folder for abandoned between its making and its locking.
    const Descriptor turn = lock_folder(parent, LOCK_EX);
    for (const auto& entry : fs::directory_iterator(parent)) {
      if (Descriptor lock = lock_folder(entry, LOCK_EX | LOCK_NB)) {
        abandoned.emplace_back(entry, std::move(lock));
      }
    }
    std::string name = fs::canonical(parent) / "XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw_errno("create a folder in " + parent.string());
    path_ = name;
    lock_ = lock_folder(path_, LOCK_EX);
  }
  for (const auto& [path, lock] : abandoned) remove_scratch(path);
}

Scratch::~Scratch() { remove_scratch(path_); }

}  // namespace dicemill
