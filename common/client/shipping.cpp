#include "common/client/shipping.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "common/base/error.hpp"
#include "common/base/shipped_names.hpp"
#include "common/protocol/transport/file_transfer.hpp"

namespace dicemill {
namespace {

// The protocol allows a few more, which leaves room for a variant's own.
constexpr std::size_t most_shipped_files = 16'000;

bool leaves_its_folder(const fs::path& relative) {
  return relative.empty() || *relative.begin() == "..";
}

std::string shipped_name(const fs::path& name) {
  return std::string(shipped_prefix) + name.lexically_normal().string();
}

class PackingList {
 public:
  PackingList(const fs::path& base, const std::vector<std::string>& names)
      : base_(fs::weakly_canonical(fs::absolute(base.empty() ? "." : base))) {
    for (const std::string& name : names) named_.insert(relative_name(name));
    for (const fs::path& name : named_) add(name, base_);
  }

  std::map<std::string, fs::path> files;

 private:
  [[nodiscard]] fs::path relative_name(const std::string& typed) const {
    if (typed.empty()) throw InputError("the name of a file to ship is empty");
    fs::path name = (base_ / typed).lexically_normal().lexically_relative(base_);
    if (leaves_its_folder(name)) {
      throw InputError("cannot ship {}: it lies outside {}; copy or link it there, and name that",
                       typed, base_.string());
    }
    return name.has_filename() ? name : name.parent_path();
  }

  // `root` is where the links in this part of the tree may lead, besides the base.
  void add(const fs::path& name, fs::path root) {
    std::error_code error;
    const fs::path real = fs::canonical(base_ / name, error);
    if (error) throw InputError("cannot ship {}: {}", name.string(), error.message());
    if (named_.contains(name) || shipped_name(name).starts_with(runtime_prefix)) root = real;
    if (leaves_its_folder(real.lexically_relative(root)) &&
        leaves_its_folder(real.lexically_relative(base_))) {
      throw InputError(
          "cannot ship {}: it is a link to {}, outside the job's folder; remove it, or name it too "
          "among the files to ship",
          name.string(), real.string());
    }
    if (fs::is_directory(real)) return add_folder(name, real, root);
    if (!fs::is_regular_file(real)) {
      throw InputError("cannot ship {}: it is neither a file nor a folder", name.string());
    }
    add_file(name, real);
  }

  void add_folder(const fs::path& name, const fs::path& real, const fs::path& root) {
    if (std::find(open_.begin(), open_.end(), real) != open_.end()) {
      throw InputError("cannot ship {}: it is a link to a folder that holds it; remove the link",
                       name.string());
    }
    std::error_code error;
    const fs::directory_iterator entries(real, error);
    if (error) throw InputError("cannot ship {}: {}", name.string(), error.message());
    if (entries == fs::directory_iterator()) add_file(name / empty_folder_mark, "/dev/null");
    open_.push_back(real);
    for (const auto& entry : entries) {
      add((name / entry.path().filename()).lexically_normal(), root);
    }
    open_.pop_back();
  }

  void add_file(const fs::path& name, const fs::path& real) {
    files.emplace(shipped_name(name), real);
    if (files.size() > most_shipped_files) {
      throw InputError("there are more than {} files to ship; name fewer, or ship an archive",
                       most_shipped_files);
    }
  }

  fs::path base_;
  std::set<fs::path> named_;
  std::vector<fs::path> open_;
};

}  // namespace

std::map<std::string, fs::path> files_to_ship(const fs::path& base,
                                              const std::vector<std::string>& names) {
  return PackingList(base, names).files;
}

wire::FileRef describe_shipped_file(const std::string& name, const fs::path& path) {
  constexpr std::size_t hash_length = 64;
  const std::string hash = path.filename();
  if (!name.starts_with(runtime_prefix) || hash.size() != hash_length ||
      hash.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return describe_file(name, path);
  }
  // Whoever receives the file checks this hash, so a wrong name fails the job.
  return {name, hash, fs::file_size(path), access(path.c_str(), X_OK) == 0};
}

}  // namespace dicemill
