#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/base/os/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

// The only door to SQLite.

namespace dicemill {

struct Blob {
  std::string bytes;
};

/// One cell. A NaN is stored as NULL.
using Cell = std::variant<std::int64_t, double, std::string, Blob>;

/// Throws an InputError that says so.
[[noreturn]] void refuse_damaged(const fs::path& run_file, std::string_view detail);

/// SQLite's integers are signed, so a larger count becomes the largest of them.
Cell count_cell(std::uint64_t count);
/// Throws an InputError if the cell is no whole number.
std::uint64_t count_in(const std::string& cell, const fs::path& run_file);
/// Nothing if the cell is NULL.
std::optional<double> real_in(const std::string& cell);

/// A run file's database. What fails throws an Error that names the file and the next step.
class Database {
 public:
  enum class Access : std::uint8_t { read, write };
  using Row = std::vector<std::string>;

  /// Opens a file that exists or, with no path, an empty database that lies in memory while it is
  /// small, and vanishes with this.
  explicit Database(fs::path path = {}, Access access = Access::write);

  /// Statements with no values.
  void script(const char* sql);
  /// One statement. Returns its rows, with each cell as its bytes or its text.
  std::vector<Row> run(const char* sql, const std::vector<Cell>& values = {});
  /// The same for rows that are too many to keep.
  void for_each(const char* sql, const std::vector<Cell>& values,
                const std::function<void(Row)>& take);

  /// Starts a transaction, unless another program keeps the file locked for this long.
  bool begin(std::chrono::milliseconds patience);
  /// Drops what is not committed.
  void abandon();

  /// The bytes of a file that holds this database.
  std::string image();

 private:
  [[noreturn]] void fail() const;

  fs::path path_;
  Access access_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  /// By the address of their text, which is a literal.
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace dicemill
