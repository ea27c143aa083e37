#include "common/input/csv/lines.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <system_error>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/input/plain_text.hpp"

namespace dicemill {
namespace {

// Cuts chunks of text into lines, which end in LF, CRLF or a lone CR.
class LineCutter {
 public:
  LineCutter(const std::string& file, const std::function<void(std::string_view)>& take)
      : file_(file), take_(take) {}

  void add(std::string_view chunk) {
    while (!chunk.empty()) {
      const auto* end = std::find_if(chunk.begin(), chunk.end(),
                                     [](char letter) { return letter == '\n' || letter == '\r'; });
      line_.append(chunk.begin(), end);
      if (line_.size() > limits::table_line_bytes) {
        throw InputError("{}:{}: the line is longer than the limit of {} MiB; use fewer columns",
                         file_, number_, limits::table_line_bytes >> 20U);
      }
      if (end == chunk.end()) return;
      if (*end == '\r' || !after_return_ || !line_.empty()) end_line();
      after_return_ = *end == '\r';
      chunk = {end + 1, chunk.end()};
    }
  }

  void end_line() {
    take_(line_);
    line_.clear();
    ++number_;
  }

 private:
  const std::string& file_;
  const std::function<void(std::string_view)>& take_;
  std::string line_;
  std::size_t number_ = 1;
  bool after_return_ = false;
};

// What spreadsheets save as "Unicode text". It starts with a byte-order mark.
class Utf16Decoder {
 public:
  explicit Utf16Decoder(const std::string& file) : file_(file) {}
  Utf16Decoder(const Utf16Decoder&) = delete;
  Utf16Decoder& operator=(const Utf16Decoder&) = delete;
  ~Utf16Decoder() { iconv_close(converter_); }

  // A character that the chunk cuts in two waits for the next one.
  std::string_view decode(std::string_view chunk, bool last) {
    waiting_ += chunk;
    text_.resize(2 * waiting_.size());
    char* in = waiting_.data();
    char* out = text_.data();
    std::size_t in_left = waiting_.size();
    std::size_t out_left = text_.size();
    iconv(converter_, &in, &in_left, &out, &out_left);
    if (in_left > 0 && (last || errno != EINVAL)) {
      throw InputError("{}: the file starts as UTF-16, but is not; save it as UTF-8", file_);
    }
    waiting_.erase(0, waiting_.size() - in_left);
    return {text_.data(), out};
  }

 private:
  const std::string& file_;
  iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
  std::string waiting_;
  std::string text_;
};

[[noreturn]] void fail_to_read(const std::string& file) {
  throw InputError("cannot read {}: {}", file, std::generic_category().message(errno));
}

}  // namespace

// In chunks, because a table's text can be several times the size of its numbers.
void read_lines(const fs::path& path, const std::string& file,
                const std::function<void(std::string_view)>& take) {
  const auto close_file = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close_file)> owned(
      path == "-" ? nullptr : std::fopen(path.c_str(), "re"));
  std::FILE* input = path == "-" ? stdin : owned.get();
  if (input == nullptr) fail_to_read(file);

  LineCutter lines(file, take);
  std::optional<Utf16Decoder> utf16;
  std::array<char, 65536> buffer{};
  for (bool first = true; std::feof(input) == 0; first = false) {
    std::string_view chunk(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), input));
    if (std::ferror(input) != 0) fail_to_read(file);
    if (first && (chunk.starts_with("\xff\xfe") || chunk.starts_with("\xfe\xff"))) {
      utf16.emplace(file);
    }
    if (utf16) chunk = utf16->decode(chunk, std::feof(input) != 0);
    lines.add(first ? plain_text(chunk, file) : chunk);
  }
  lines.end_line();
}

}  // namespace dicemill
