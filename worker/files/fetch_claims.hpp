#pragma once

#include <map>
#include <string>

#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

/// Settles which of the workers that share a cache fetches a file. If two ever do, no harm is done.
class FetchClaims {
 public:
  explicit FetchClaims(fs::path folder);
  FetchClaims(const FetchClaims&) = delete;
  FetchClaims& operator=(const FetchClaims&) = delete;
  ~FetchClaims();

  /// False if another worker is fetching that file.
  bool take(const std::string& hash);
  void drop(const std::string& hash);
  /// A claim that is not renewed for some seconds lapses, as that of a paused worker should.
  void renew() const;

 private:
  fs::path folder_;
  std::map<std::string, Descriptor> claims_;
};

}  // namespace dicemill
