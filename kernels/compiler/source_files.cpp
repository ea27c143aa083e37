#include "kernels/compiler/source_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/compiler/clang.hpp"
#include "kernels/compiler/model_cache.hpp"

namespace dicemill {
namespace {

std::string yaml_string(std::string_view text) {
  std::string quoted = "'";
  for (const char byte : text) quoted.append(byte == '\'' ? 2 : 1, byte);
  return quoted + "'";
}

}  // namespace

std::string source_key(const fs::path& path) {
  return (fs::current_path() / path).lexically_normal();
}

SourceFiles read_sources(const FlatSource& source) {
  SourceFiles files;
  for (const auto& [name, is_system] : source.included()) {
    if (is_system || name == Clang::side_file || !fs::is_regular_file(name)) continue;
    files.emplace(source_key(name), read_file(name));
  }
  return files;
}

std::vector<std::string> overlay_flags(const SourceFiles& files) {
  if (files.empty()) return {};
  std::vector<std::string> roots;
  for (const auto& [path, text] : files) {
    roots.push_back(fmt::format("{{'type': 'file', 'name': {}, 'external-contents': {}}}",
                                yaml_string(path), yaml_string(cached_bytes(text).native())));
  }
  return {"-ivfsoverlay",
          cached_bytes(fmt::format("{{'version': 0, 'use-external-names': false, 'roots': [{}]}}",
                                   fmt::join(roots, ", ")))};
}

}  // namespace dicemill
