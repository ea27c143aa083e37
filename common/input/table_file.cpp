#include "common/input/table_file.hpp"

#include <system_error>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/base/text.hpp"
#include "common/input/table_lines.hpp"
#include "common/input/table_parser.hpp"

namespace dicemill {

Table read_table_file(const fs::path& path, std::size_t cells_left) {
  const std::string file = printable(path.string());
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  if (error) throw InputError("cannot read {}: {}", file, error.message());
  if (bytes > limits::table_file_bytes) {
    throw InputError("{} is larger than the limit of {} MiB; use fewer rows or digits", file,
                     limits::table_file_bytes >> 20U);
  }
  TableParser parser(file, cells_left);
  read_table_lines(fs::absolute(path), file, [&](std::string_view line) { parser.add_line(line); });
  return parser.finish();
}

}  // namespace dicemill
