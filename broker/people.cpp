#include "broker/people.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "common/base/suggest.hpp"
#include "common/base/text.hpp"

namespace dicemill {
namespace {

constexpr std::size_t longest_person = 64;

void append_line(const fs::path& path, const std::string& line) {
  const Descriptor file(
      open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) throw_unwritten(path, errno);
  // Under sudo, a new file must still belong to the broker's user.
  struct stat folder = {};
  if (geteuid() == 0 && (stat(path.parent_path().c_str(), &folder) != 0 ||
                         fchown(file.get(), folder.st_uid, folder.st_gid) != 0)) {
    throw_unwritten(path, errno);
  }
  // The first newline ends a line that a crash has cut short.
  write_all(file.get(), '\n' + line + '\n');
  if (fsync(file.get()) != 0) throw_unwritten(path, errno);
  sync_folder(path.parent_path());
}

}  // namespace

std::map<std::string, std::string> read_people(const fs::path& file) {
  std::map<std::string, std::string> salts;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t gap = line.find(' ', 2);
    if (line.starts_with("- ")) salts.erase(line.substr(2));
    if (line.starts_with("+ ") && gap != std::string::npos)
      salts.emplace(line.substr(gap + 1), line.substr(2, gap - 2));
  }
  return salts;
}

std::string add_person(const fs::path& file, const std::string& name) {
  if (name.empty() || name.size() > longest_person || name != printable(name) ||
      name.front() == ' ' || name.back() == ' ') {
    throw InputError(
        "'{}' is no name for a person; use 1 to {} bytes, with no control character, and no space "
        "at either end",
        printable(name), longest_person);
  }
  if (!read_people(file).contains(name))
    append_line(file, fmt::format("+ {} {}", random_text(), name));
  return read_people(file).at(name);
}

void remove_person(const fs::path& file, const std::string& name) {
  const auto salts = read_people(file);
  if (salts.contains(name)) return append_line(file, "- " + name);
  std::vector<std::string> names;
  names.reserve(salts.size());
  for (const auto& [known, salt] : salts) names.push_back(known);
  const auto meant = nearest(name, names);
  throw InputError("no token was issued to '{}'; {}", printable(name),
                   meant ? fmt::format("did you mean '{}'?", *meant)
                         : "`dicemill token submit --list` shows the names");
}

std::optional<std::string> PeopleByKey::operator()(std::string_view key) {
  std::error_code missing;
  if (const auto size = fs::file_size(file_, missing); size != std::exchange(size_read_, size)) {
    names_.clear();
    for (const auto& [name, salt] : read_people(file_)) {
      const Key known = public_key(personal_secret(master_, salt));
      names_.emplace(std::string(known.begin(), known.end()), name);
    }
  }
  const auto found = names_.find(key);
  return found == names_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace dicemill
