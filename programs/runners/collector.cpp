#include "programs/runners/collector.hpp"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

#include "common/base/error.hpp"
#include "common/base/units.hpp"

namespace dicemill {
namespace {

// Besides its name and its bytes.
constexpr std::size_t room_per_collected_file = 64;

}  // namespace

Collector::Collector(const fs::path& folder) : folder_(fs::canonical(folder)) {
  for (const auto& entry : fs::recursive_directory_iterator(folder_)) {
    shipped_[entry] = stamp_of(entry);
  }
}

Collector::Stamp Collector::stamp_of(const fs::path& path) {
  struct stat status = {};
  lstat(path.c_str(), &status);
  return {status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

std::vector<fs::path> Collector::matches(const std::string& glob) const {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> release(&found, globfree);
  ::glob((literal_glob(folder_.string()) + '/' + glob).c_str(), 0, nullptr, &found);
  std::vector<fs::path> paths;
  for (std::size_t i = 0; i < found.gl_pathc; ++i) {
    const fs::path match = found.gl_pathv[i];
    if (match.filename() == "..") continue;  // which `.*` matches
    const bool is_folder = fs::is_directory(fs::symlink_status(match));
    const fs::path real = fs::canonical(is_folder ? match : match.parent_path());
    if (*real.lexically_relative(folder_).begin() == "..") {
      throw Error("{} lies outside the job's folder", glob);
    }
    if (!is_folder) {
      paths.push_back(match.lexically_normal());
    } else if (match.filename() != "." || glob == ".") {
      for (const auto& entry : fs::recursive_directory_iterator(match)) {
        if (!fs::is_directory(entry.symlink_status())) {
          paths.push_back(entry.path().lexically_normal());
        }
      }
    }
  }
  return paths;
}

void Collector::take(const std::string& glob, std::size_t& room,
                     std::vector<CollectedFile>& files) {
  std::vector<fs::path> written = matches(glob);
  std::erase_if(written, [this](const fs::path& path) {
    return shipped_.contains(path) && shipped_.at(path) == stamp_of(path);
  });
  std::string problem;
  for (const fs::path& path : written) {
    const std::string name = path.lexically_relative(folder_);
    if (!fs::is_regular_file(path)) {
      problem = name + " is not a file";
    } else if (const auto size = fs::file_size(path) + name.size() + room_per_collected_file;
               size > room) {
      problem = fmt::format("{} takes the command's output past the limit of {}", name,
                            size_text(largest_map_output));
    } else {
      files.push_back({name, access(path.c_str(), X_OK) == 0, read_file(path, size)});
      room -= size;
    }
  }
  // None may be taken for the next command's. They go last, since one may be a link to another.
  for (const fs::path& path : written) {
    if (shipped_.contains(path)) {
      shipped_[path] = stamp_of(path);
    } else {
      fs::remove(path);
    }
  }
  if (!problem.empty()) throw Error("{}", problem);
}

}  // namespace dicemill
