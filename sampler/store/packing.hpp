#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Numbers and text as one zstd frame, whose checksum catches damage.

namespace dicemill {

/// A list's little-endian bytes, as they lie in memory.
template <typename T>
std::string_view bytes_of(const std::vector<T>& values) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

class Packer {
 public:
  template <typename T>
  void number(T value) {
    static_assert(std::is_arithmetic_v<T>);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void text(std::string_view text) { planes(text, 1); }
  template <typename T>
  void list(const std::vector<T>& values) {
    planes(bytes_of(values), sizeof(T));
  }

  [[nodiscard]] std::string finish() const;

 private:
  /// The count, every item's first byte, every item's second, and so on: like bytes pack better.
  void planes(std::string_view items, std::size_t item_size);

  std::string bytes_;
};

/// Reads back in the same order. Throws an Error if the bytes are damaged.
class Unpacker {
 public:
  explicit Unpacker(std::string_view frame);

  [[nodiscard]] bool at_end() const { return next_ == bytes_.size(); }

  template <typename T>
  T number() {
    T value{};
    std::memcpy(&value, take(1, sizeof value).data(), sizeof value);
    return value;
  }
  std::string text() { return std::string(take(number<std::uint64_t>(), 1)); }
  template <typename T>
  std::vector<T> list() {
    const auto count = number<std::uint64_t>();
    const std::string_view planes = take(count, sizeof(T));
    std::vector<T> values(count);
    interleave(planes, sizeof(T), reinterpret_cast<char*>(values.data()));
    return values;
  }

 private:
  std::string_view take(std::uint64_t count, std::size_t item_size);
  static void interleave(std::string_view planes, std::size_t item_size, char* items);

  std::string bytes_;
  std::size_t next_ = 0;
};

}  // namespace dicemill
