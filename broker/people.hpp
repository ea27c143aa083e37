#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/os/files.hpp"
#include "common/protocol/token.hpp"

// The names that submit tokens were issued to. Their file has a line for each change: "+ SALT NAME"
// or "- NAME". It only ever grows, so that it keeps its owner, and no crash can lose a line.

namespace dicemill {

/// The salt of each person's token, by name. A missing file lists nobody.
std::map<std::string, std::string> read_people(const fs::path& file);

/// Returns the salt of this person's token, which is made if they have none. Throws an InputError
/// if the name is not fit to be shown.
std::string add_person(const fs::path& file, const std::string& name);

/// Throws an InputError if nobody has this name.
void remove_person(const fs::path& file, const std::string& name);

/// Knows people by their tokens' public keys, also those who are added after it is made.
class PeopleByKey {
 public:
  PeopleByKey(fs::path file, const Key& master) : file_(std::move(file)), master_(master) {}

  std::optional<std::string> operator()(std::string_view key);

 private:
  fs::path file_;
  Key master_;
  std::uintmax_t size_read_ = 0;
  std::map<std::string, std::string, std::less<>> names_;
};

}  // namespace dicemill
