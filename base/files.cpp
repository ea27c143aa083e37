#include "base/files.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace dicemill {

std::string read_file(const fs::path& path, std::size_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  std::array<char, 65536> buffer{};
  while (file) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return bytes;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) break;
    bytes.append(buffer.data(), static_cast<std::size_t>(count));
    if (bytes.size() > limit) {
      throw InputError("{} is larger than the limit of {} MiB", path.string(), limit >> 20U);
    }
  }
  const std::string cause = std::generic_category().message(errno);
  throw InputError("cannot read {}: {}", path.string(), cause);
}

void write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno("write");
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::string draft = path.string() + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) throw_errno("create " + path.string());
  try {
    write_all(file.get(), bytes);
    fs::rename(draft, path);
  } catch (const std::exception& error) {
    unlink(draft.c_str());
    throw Error("{}: {}", path.string(), error.what());
  }
}

fs::path cache_directory(std::string_view name) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const bool has_cache = cache != nullptr && *cache != '\0';
  if (!has_cache && home == nullptr) {
    throw Error("no folder for the cache: set HOME or XDG_CACHE_HOME");
  }
  const fs::path root = (has_cache ? fs::path(cache) : fs::path(home) / ".cache") / "dicemill";
  std::error_code error;
  fs::create_directories(root / name, error);
  if (!error) fs::permissions(root, fs::perms::owner_all, error);
  if (error) {
    throw Error("cannot create the cache {}: {}; set XDG_CACHE_HOME to a folder that you may write",
                root.string(), error.message());
  }
  return fs::absolute(root / name);
}

TemporaryDirectory::TemporaryDirectory() {
  std::string name = fs::absolute(fs::temp_directory_path() / "dicemill-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw_errno("create " + name);
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace dicemill
