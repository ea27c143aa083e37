#include "sampler/store/file_lock.hpp"

#include <fcntl.h>

#include <cerrno>
#include <system_error>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

std::string last_cause() { return std::generic_category().message(errno); }

// On the first byte, far from those that SQLite locks. It ends with the process, however that ends.
void lock(const Claim& claim, short kind) {
  struct flock first_byte = {.l_type = kind, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
  if (fcntl(claim.lock.get(), F_OFD_SETLK, &first_byte) == 0) return;
  if (errno != EAGAIN && errno != EACCES) throw_errno("lock " + claim.path.string());
  throw InputError("{} is in use by a run that is still going; wait for it to end, or stop it",
                   claim.path.string());
}

Claim create(const fs::path& path, const std::string& job_name) {
  for (std::size_t number = 1;; ++number) {
    const fs::path name =
        path.empty() ? fs::path(fmt::format("{}-{}.run", job_name, number)) : path;
    Descriptor file(open(name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (file) return {name, std::move(file)};
    if (errno != EEXIST) {
      const std::string cause = last_cause();
      throw InputError("cannot create {}: {}; name another place with --run-file", name.string(),
                       cause);
    }
    if (!path.empty()) {
      throw InputError("{} exists already; choose another name, or go on with `dicemill resume`",
                       path.string());
    }
  }
}

}  // namespace

Claim claim_new(const fs::path& path, const std::string& job_name, std::string_view bytes) {
  Claim claim = create(path, job_name);
  try {
    lock(claim, F_WRLCK);
    // SQLite would play a deleted run's journal into this file.
    unlink((claim.path.string() + "-journal").c_str());
    write_all(claim.lock.get(), bytes);
    if (fdatasync(claim.lock.get()) != 0) throw_errno("write");
  } catch (const Error& error) {
    unlink(claim.path.c_str());
    throw Error("{}: {}; make room, or name another place with --run-file", claim.path.string(),
                error.what());
  }
  return claim;
}

Descriptor open_existing(const fs::path& path, bool may_write) {
  Descriptor file(open(path.c_str(), (may_write ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK));
  if (!file || !fs::is_regular_file(path)) {
    const std::string cause = file ? "it is not a regular file" : last_cause();
    throw InputError("cannot open {}: {}; name the file that `dicemill run` wrote", path.string(),
                     cause);
  }
  return file;
}

bool is_claimed(const fs::path& path) {
  const Descriptor file = open_existing(path, false);
  struct flock first_byte = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
  return fcntl(file.get(), F_OFD_GETLK, &first_byte) == 0 && first_byte.l_type != F_UNLCK;
}

Claim claim_existing(const fs::path& path) {
  // A finished run can be printed from a file that cannot be written.
  const bool may_write = access(path.c_str(), W_OK) == 0;
  Claim claim{path, open_existing(path, may_write)};
  lock(claim, may_write ? F_WRLCK : F_RDLCK);
  return claim;
}

}  // namespace dicemill
