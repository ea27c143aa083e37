#include "kernels/compiler/clang.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <regex>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace dicemill {
namespace {

constexpr std::uintmax_t cache_bytes = 256 << 20;
/// A job may still be shipping what it used this recently.
constexpr auto least_age = std::chrono::hours(24 * 7);

/// Removes the files that have gone unused longest, until the rest fit.
void trim_cache(const fs::path& folder) {
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  std::error_code gone;  // another run may be trimming too
  for (const auto& entry : fs::directory_iterator(folder)) {
    files.emplace_back(entry.last_write_time(gone), entry.path());
  }
  std::sort(files.rbegin(), files.rend());
  std::uintmax_t total = 0;
  for (const auto& [used, path] : files) {
    const std::uintmax_t size = fs::file_size(path, gone);
    total += gone ? 0 : size;
    if (total > cache_bytes && fs::file_time_type::clock::now() - used > least_age) {
      fs::remove(path, gone);
    }
  }
}

fs::path unpack_portable_files() {
  const auto files = portable_files();
  std::string all;
  for (const auto& [name, text] : files) all.append(name).append(text);
  fs::path folder = cache_directory("portable") / content_hash(all).substr(0, 16);
  for (const auto& [name, text] : files) {
    if (fs::exists(folder / name)) continue;
    fs::create_directories((folder / name).parent_path());
    write_file(folder / name, text);
  }
  return folder;
}

}  // namespace

const fs::path& portable_folder() {
  static const fs::path folder = unpack_portable_files();
  return folder;
}

fs::path cached_file(const std::string& name, const std::function<void(const fs::path&)>& make) {
  const fs::path folder = cache_directory("models");
  fs::path path = folder / name;
  std::error_code missing;
  fs::last_write_time(path, fs::file_time_type::clock::now(), missing);
  if (missing) {
    trim_cache(folder);
    make(path);
  }
  return path;
}

Clang::Clang(std::vector<std::string> arguments, std::string_view input,
             std::string_view side_input) {
  const char* chosen = std::getenv("DICEMILL_CLANG");
  arguments.insert(arguments.begin(),
                   {chosen == nullptr ? "clang" : chosen, "-fno-color-diagnostics",
                    "-fno-caret-diagnostics", "-fno-crash-diagnostics", "-ferror-limit=1"});
  const Capture standard_input;
  const Capture side;
  write_all(standard_input.descriptor(), input);
  write_all(side.descriptor(), side_input);
  lseek(standard_input.descriptor(), 0, SEEK_SET);
  try {
    child_.emplace(Command{.arguments = std::move(arguments),
                           .descriptors = {standard_input.descriptor(), output_.descriptor(),
                                           messages_.descriptor(), side.descriptor()}});
  } catch (const Error& error) {
    throw Error("{}; models are compiled with clang and lld: sudo apt install clang lld",
                error.what());
  }
}

std::optional<std::string> Clang::finish() {
  const Exit exit = child_->wait();
  if (exit.succeeded()) return std::nullopt;
  const std::string messages = messages_.text();
  return messages.empty() ? "clang ended with " + exit.describe() : messages;
}

void Clang::finish_or_throw() {
  const auto messages = finish();
  if (!messages) return;
  if (messages->find("invalid linker name") != std::string::npos) {
    throw Error("clang cannot find lld, which links models: sudo apt install lld");
  }
  if (std::regex_search(messages->substr(0, 2000), std::regex(R"(undefined symbol: __\w+ti)"))) {
    throw InputError(
        "models cannot divide an __int128, or mix it with doubles; use 64-bit integers");
  }
  throw Error("clang failed on the model:\n{:.2000}", *messages);
}

}  // namespace dicemill
