#pragma once

#include "common/base/error.hpp"
#include "kernels/packing.hpp"

namespace dicemill {

/// Reads what `pack_fields` wrote for `dicemill map`, in a message or in its spool, and returns the
/// bytes after it. Throws an Error if they are not such fields.
template <typename... Fields>
std::string_view read_map_fields(std::string_view bytes, Fields&... fields) {
  constexpr std::size_t depth = 3;  // an output, its list of files, and a file
  auto values = take_fields<Fields...>(bytes, depth);
  if (!values) throw Error("a message of `dicemill map` is malformed or cut short");
  std::tie(fields...) = std::move(*values);
  return bytes;
}

}  // namespace dicemill
