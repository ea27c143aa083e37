#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.hpp"

namespace dicemill {

struct PortableFile {
  std::string_view name;
  std::string_view text;
};

/// Everything under kernels/portable, as the build embedded it.
std::vector<PortableFile> portable_files();

/// A folder in the cache that holds those files. Its name changes when they do.
const fs::path& portable_folder();

/// The file of this name in the cache of compiled models, made by `make(path)` if it is missing.
fs::path cached_file(const std::string& name, const std::function<void(const fs::path&)>& make);

/// A run of clang (or of $DICEMILL_CLANG) that goes on beside us until `finish`.
class Clang {
 public:
  /// `input` is its standard input, and `side_input` the file `side_file`.
  explicit Clang(std::vector<std::string> arguments, std::string_view input = {},
                 std::string_view side_input = {});
  static constexpr const char* side_file = "/proc/self/fd/3";

  /// The messages of a run that failed.
  std::optional<std::string> finish();
  /// Throws an Error if the run failed.
  void finish_or_throw();
  [[nodiscard]] const Capture& output() const { return output_; }
  [[nodiscard]] const Capture& messages() const { return messages_; }

 private:
  Capture output_, messages_;
  std::optional<Child> child_;
};

}  // namespace dicemill
