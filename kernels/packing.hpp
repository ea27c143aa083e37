#pragma once

#include <msgpack.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

// A fixed list of fields as one MessagePack array.

namespace dicemill {

/// Adds the array to the end of `bytes`.
template <typename... Fields>
void append_fields(std::string& bytes, const Fields&... fields) {
  struct {
    void write(const char* data, std::size_t size) { text.append(data, size); }
    std::string& text;
  } stream{bytes};
  msgpack::pack(stream, std::tie(fields...));
}

template <typename... Fields>
std::string pack_fields(const Fields&... fields) {
  std::string bytes;
  append_fields(bytes, fields...);
  return bytes;
}

/// Removes the first array from `bytes`; nothing if it does not hold such fields. Fields that are
/// views point into `bytes`. Arrays may lie `depth` deep, counting the outer one.
template <typename... Fields>
std::optional<std::tuple<Fields...>> take_fields(std::string_view& bytes, std::size_t depth) {
  constexpr std::size_t count = sizeof...(Fields);
  // Room for an array is set aside before it is read, so a false length must be refused.
  const std::size_t size = bytes.size();
  const msgpack::unpack_limit limit(depth == 1 ? count : size, 0, size, size, 0, depth);
  const auto in_place = [](msgpack::type::object_type, std::size_t, void*) { return true; };
  try {
    std::size_t end = 0;
    const auto handle = msgpack::unpack(bytes.data(), size, end, in_place, nullptr, limit);
    if (handle->type != msgpack::type::ARRAY || handle->via.array.size != count) {
      return std::nullopt;
    }
    bytes.remove_prefix(end);
    return handle->template as<std::tuple<Fields...>>();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace dicemill
