#include "api/map/line_reader.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "common/base/error.hpp"

namespace dicemill {

std::optional<MapLine> LineReader::next() {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const std::string_view rest = std::string_view(buffer_).substr(used_);
  const std::size_t end = rest.find('\n');
  const bool is_ended = end != std::string_view::npos;
  std::string_view text = rest.substr(0, end);
  if (lines_ == 0 && text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (text.size() > longest_line) {
    throw InputError("line {} of {} is longer than the limit of {} bytes", lines_ + 1, name_,
                     longest_line);
  }
  if (!is_ended && (!at_end_ || text.empty())) return std::nullopt;
  unended_bytes_ = is_ended ? 0 : rest.size();
  used_ += is_ended ? end + 1 : rest.size();
  return MapLine{++lines_, std::string(text)};
}

void LineReader::read_more() {
  std::array<char, 65536> bytes;
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, bytes.data(), bytes.size()));
  if (count < 0 && errno == EAGAIN) return;
  if (count < 0 && errno == EBADF) throw InputError("cannot read {}: it is closed", name_);
  if (count < 0) throw InputError("cannot read {}: {}", name_, std::strerror(errno));
  at_end_ = count == 0;
  buffer_.erase(0, used_);
  used_ = 0;
  buffer_.append(bytes.data(), static_cast<std::size_t>(count));
}

}  // namespace dicemill
