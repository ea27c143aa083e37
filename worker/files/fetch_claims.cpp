#include "worker/files/fetch_claims.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <ctime>

namespace dicemill {
namespace {

constexpr std::time_t seconds_until_claim_lapses = 4;

}  // namespace

FetchClaims::FetchClaims(fs::path folder) : folder_(std::move(folder)) { remove_unlocked(folder_); }

FetchClaims::~FetchClaims() {
  while (!claims_.empty()) drop(std::string(claims_.begin()->first));
}

bool FetchClaims::take(const std::string& hash) {
  mkdir(folder_.c_str(), S_IRWXU);
  Descriptor claim(open((folder_ / hash).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (flock(claim.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    struct stat status = {};
    fstat(claim.get(), &status);
    if (std::abs(std::time(nullptr) - status.st_mtime) < seconds_until_claim_lapses) return false;
  }
  futimens(claim.get(), nullptr);
  claims_[hash] = std::move(claim);
  return true;
}

void FetchClaims::drop(const std::string& hash) {
  if (const auto claim = claims_.extract(hash)) unlink((folder_ / hash).c_str());
}

void FetchClaims::renew() const {
  for (const auto& [hash, claim] : claims_) futimens(claim.get(), nullptr);
}

}  // namespace dicemill
