#include "worker/owner/system_files.hpp"

#include <fcntl.h>

#include <array>
#include <cstdlib>

#include "common/base/os/descriptor.hpp"

namespace dicemill {

std::string peek(const fs::path& file) {
  constexpr std::size_t most = 1U << 20U;
  const Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text;
  std::array<char, 4096> buffer;
  while (opened && text.size() < most) {
    const ssize_t count = read(opened.get(), buffer.data(), buffer.size());
    if (count <= 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return text;
}

std::string peek_line(const fs::path& file) {
  const std::string text = peek(file);
  return text.substr(0, text.find_first_of("\r\n"));
}

std::optional<double> peek_number(const fs::path& file) { return number_after(peek(file), ""); }

std::vector<fs::path> peek_folder(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; next != end; next.increment(error)) {
    entries.push_back(next->path());
  }
  return entries;
}

std::optional<double> number_after(const std::string& text, std::string_view key) {
  std::size_t at = text.find(key);
  while (at != std::string::npos && at > 0 && text[at - 1] != '\n') at = text.find(key, at + 1);
  if (at == std::string::npos) return std::nullopt;
  const char* start = text.c_str() + at + key.size();
  char* end = nullptr;
  const double number = std::strtod(start, &end);
  return end == start ? std::nullopt : std::optional(number);
}

}  // namespace dicemill
