#include "common/input/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>
#include <regex>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/base/text.hpp"

namespace dicemill {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t longest_npy_header = 4096;

template <typename Number>
double number_at(const char* bytes) {
  Number number{};
  std::memcpy(&number, bytes, sizeof number);
  return static_cast<double>(number);
}

/// IEEE 754's half precision, for which C++20 has no type.
double float16_at(const char* bytes) {
  const auto bits = static_cast<int>(number_at<std::uint16_t>(bytes));
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : NAN;
  return bits >> 15 == 0 ? size : -size;
}

struct NpyHeader {
  double (*read)(const char*) = nullptr;
  std::size_t item_bytes = 0;
  bool is_big_endian = false;
  bool is_fortran_order = false;
  std::vector<std::size_t> shape;
};

/// Takes the header off the bytes.
NpyHeader take_npy_header(std::string_view& bytes, const std::string& file) {
  if (!bytes.starts_with(npy_magic) || bytes.size() < 12)
    throw InputError("{} is not a .npy file; write it with numpy.save, not savez or savetxt", file);
  const bool is_first_version = bytes[npy_magic.size()] == 1;
  const auto length = static_cast<std::size_t>(
      (is_first_version ? number_at<std::uint16_t> : number_at<std::uint32_t>)(&bytes[8]));
  bytes.remove_prefix(is_first_version ? 10 : 12);
  const std::string text(bytes.substr(0, std::min(length, longest_npy_header)));
  bytes.remove_prefix(std::min(length, bytes.size()));

  static const std::map<std::string, double (*)(const char*)> readers = {
      {"f8", number_at<double>},        {"f4", number_at<float>},
      {"i8", number_at<std::int64_t>},  {"i4", number_at<std::int32_t>},
      {"i2", number_at<std::int16_t>},  {"i1", number_at<std::int8_t>},
      {"u8", number_at<std::uint64_t>}, {"u4", number_at<std::uint32_t>},
      {"u2", number_at<std::uint16_t>}, {"u1", number_at<std::uint8_t>},
      {"b1", number_at<std::uint8_t>},  {"f2", float16_at}};
  std::smatch type, shape;
  if (!std::regex_search(text, type, std::regex(R"(['"]descr['"]: *['"]([<>|=])(\w(\d))['"])")) ||
      !readers.contains(type[2])) {
    throw InputError("{} does not hold plain real numbers; save array.astype(float) instead", file);
  }
  NpyHeader header{readers.at(type[2]), std::stoul(type[3]), type[1] == ">",
                   std::regex_search(text, std::regex(R"(fortran_order['"]: *True)"))};
  const std::regex lengths(R"(shape['"]: *\( *(\d{1,9})L?,? *(\d{1,9})?L?,? *(\d{1,9})?L?,? *\))");
  if (!std::regex_search(text, shape, lengths))
    throw InputError("{} must have one, two or three axes; reshape the array", file);
  for (std::size_t axis = 1; axis < shape.size() && shape[axis].matched; ++axis)
    header.shape.push_back(std::stoul(shape[axis]));
  return header;
}

}  // namespace

Table read_npy_file(const fs::path& path, std::size_t cells_left) {
  const std::string file = printable(path.string());
  const std::string content = read_file(path, limits::table_file_bytes);
  std::string_view bytes = content;
  const NpyHeader header = take_npy_header(bytes, file);
  std::vector<std::size_t> shape = header.shape;
  shape.resize(3, 1);
  const std::size_t columns = shape[1] * shape[2];
  if (shape[0] == 0 || columns == 0)
    throw InputError("{} is empty; save at least one number", file);
  if (shape[0] > cells_left / columns) {
    throw InputError("{} takes the tables past the limit of {} cells; use fewer", file,
                     limits::table_cells);
  }
  if (bytes.size() != shape[0] * columns * header.item_bytes)
    throw InputError("{} is cut short, or has more than its shape says; save or copy it again",
                     file);

  Table table{.columns = columns,
              .cells = std::vector<double>(shape[0] * columns),
              .depth = header.shape.size() == 3 ? shape[2] : 0};
  for (std::size_t cell = 0; cell < table.cells.size(); ++cell) {
    const std::array index = {cell / columns, cell / shape[2] % shape[1], cell % shape[2]};
    const std::size_t place =
        header.is_fortran_order ? (index[2] * shape[1] + index[1]) * shape[0] + index[0] : cell;
    std::string item(bytes.substr(place * header.item_bytes, header.item_bytes));
    if (header.is_big_endian) std::ranges::reverse(item);
    table.cells[cell] = header.read(item.data());
    if (std::isfinite(table.cells[cell])) continue;
    throw InputError("{} has {} at [{}]; a table holds finite numbers only", file,
                     table.cells[cell],
                     fmt::join(index.data(), index.data() + header.shape.size(), ", "));
  }
  return table;
}

std::string npy_header(const std::vector<std::size_t>& shape,
                       const std::vector<std::string>& fields) {
  const std::string type =
      fields.empty() ? "'<f8'" : fmt::format("[('{}', '<f8')]", fmt::join(fields, "', '<f8'), ('"));
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({},), }}", type,
                                 fmt::join(shape, ", "));
  // More programs read the first version, whose header is limited.
  const std::size_t length_bytes = text.size() < 65'000 ? 2 : 4;
  text.append(63 - (npy_magic.size() + 2 + length_bytes + text.size()) % 64, ' ') += '\n';
  const auto length = static_cast<std::uint32_t>(text.size());
  return fmt::format("{}{:c}{:c}{}{}", npy_magic, length_bytes == 2 ? '\1' : '\2', '\0',
                     std::string_view(reinterpret_cast<const char*>(&length), length_bytes), text);
}

}  // namespace dicemill
