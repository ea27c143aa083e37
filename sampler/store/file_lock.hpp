#pragma once

#include <string>
#include <string_view>

#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

/// A run file that no other run may use while this lives. Readers are not kept out.
struct Claim {
  fs::path path;
  Descriptor lock;
};

/// Makes a file with these bytes, which only its owner may read: at `path` or, if that is empty,
/// at the first free one of JOB_NAME-1.run, JOB_NAME-2.run, ... It never replaces a file.
Claim claim_new(const fs::path& path, const std::string& job_name, std::string_view bytes);

/// Throws an InputError if the file is missing, or in use.
Claim claim_existing(const fs::path& path);

/// Whether a run that is still going has claimed the file.
bool is_claimed(const fs::path& path);

/// With no claim. Throws an InputError if it is missing, or no regular file.
Descriptor open_existing(const fs::path& path, bool may_write);

}  // namespace dicemill
