#include "sampler/store/database.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <charconv>
#include <system_error>

#include "common/base/error.hpp"
#include "sampler/results/advice.hpp"

namespace dicemill {
namespace {

constexpr int reading_patience_milliseconds = 10'000;

int bind_cell(sqlite3_stmt* statement, int place, const Cell& cell) {
  if (const auto* whole = std::get_if<std::int64_t>(&cell)) {
    return sqlite3_bind_int64(statement, place, *whole);
  }
  if (const auto* real = std::get_if<double>(&cell)) {
    return sqlite3_bind_double(statement, place, *real);
  }
  if (const auto* text = std::get_if<std::string>(&cell)) {
    return sqlite3_bind_text64(statement, place, text->data(), text->size(), nullptr, SQLITE_UTF8);
  }
  const std::string& bytes = std::get<Blob>(cell).bytes;
  return sqlite3_bind_blob64(statement, place, bytes.data(), bytes.size(), nullptr);
}

std::vector<std::string> row_of(sqlite3_stmt* statement) {
  std::vector<std::string> row(static_cast<std::size_t>(sqlite3_column_count(statement)));
  int column = 0;
  for (std::string& cell : row) {
    // SQLite's own text for a real number has only 15 digits.
    if (sqlite3_column_type(statement, column) == SQLITE_FLOAT) {
      cell = fmt::to_string(sqlite3_column_double(statement, column++));
      continue;
    }
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
    const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement, column++));
    if (bytes != nullptr) cell.assign(bytes, size);
  }
  return row;
}

}  // namespace

void refuse_damaged(const fs::path& run_file, std::string_view detail) {
  throw InputError("{} is damaged ({}); restore it from a copy, or start a new run",
                   run_file.string(), detail);
}

Cell count_cell(std::uint64_t count) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(count, INT64_MAX));
}

std::uint64_t count_in(const std::string& cell, const fs::path& run_file) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), count);
  if (error != std::errc() || end != cell.data() + cell.size()) {
    refuse_damaged(run_file, "a count is not a whole number");
  }
  return count;
}

std::optional<double> real_in(const std::string& cell) {
  double number = 0;
  const bool is_read =
      std::from_chars(cell.data(), cell.data() + cell.size(), number).ec == std::errc();
  return is_read ? std::optional(number) : std::nullopt;
}

Database::Database(fs::path path, Access access)
    : path_(std::move(path)), access_(access), handle_(nullptr, sqlite3_close) {
  sqlite3* handle = nullptr;
  // An absolute path is never taken for a URI.
  const int status = sqlite3_open_v2(
      path_.empty() ? "" : fs::absolute(path_).c_str(), &handle,
      access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE, nullptr);
  handle_.reset(handle);
  if (status != SQLITE_OK) fail();
  sqlite3_busy_timeout(handle, reading_patience_milliseconds);
  script("PRAGMA trusted_schema = OFF; PRAGMA synchronous = EXTRA");
}

void Database::fail() const {
  const std::string name = path_.string();
  std::string cause = sqlite3_errmsg(handle_.get());
  switch (sqlite3_errcode(handle_.get())) {
    case SQLITE_NOTADB:
      throw InputError(
          "{} is not a run file, or its start is damaged; name the file that `dicemill run` wrote",
          name);
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:
      refuse_damaged(path_, cause);
    case SQLITE_BUSY:
      throw Error("another program keeps {} locked; close it there, and try again", name);
    case SQLITE_FULL:
      cause = "the disk is full";
      break;
    default:
      if (const int number = sqlite3_system_errno(handle_.get())) {
        cause = std::generic_category().message(number);
      }
  }
  if (sqlite3_extended_errcode(handle_.get()) == SQLITE_READONLY_ROLLBACK) {
    throw Error("{} was left in the middle of a write; `{}` mends it", name, resume_command(path_));
  }
  if (path_.empty()) {
    throw Error(
        "cannot keep this run's rounds in a temporary file: {}; make room in TMPDIR (or /var/tmp, "
        "if it is not "
        "set), or give a --run-file",
        cause);
  }
  if (access_ == Access::read) throw Error("cannot read {}: {}", name, cause);
  throw Error("cannot write {}: {}; what it held is safe, so make room or move it, then run `{}`",
              name, cause, resume_command(path_));
}

void Database::script(const char* sql) {
  if (sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

std::vector<Database::Row> Database::run(const char* sql, const std::vector<Cell>& values) {
  std::vector<Row> rows;
  for_each(sql, values, [&](Row row) { rows.push_back(std::move(row)); });
  return rows;
}

void Database::for_each(const char* sql, const std::vector<Cell>& values,
                        const std::function<void(Row)>& take) {
  auto& kept = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
  if (!kept) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK) fail();
    kept.reset(prepared);
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(kept.get(), sqlite3_reset);
  int place = 0;
  for (const Cell& cell : values) {
    if (bind_cell(statement.get(), ++place, cell) != SQLITE_OK) fail();
  }
  int status = 0;
  while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) take(row_of(statement.get()));
  if (status != SQLITE_DONE) fail();
}

bool Database::begin(std::chrono::milliseconds patience) {
  sqlite3_busy_timeout(handle_.get(), static_cast<int>(patience.count()));
  // With the lock taken at once, no reader can make a later step fail.
  const int status = sqlite3_exec(handle_.get(), "BEGIN EXCLUSIVE", nullptr, nullptr, nullptr);
  if (status != SQLITE_OK && status != SQLITE_BUSY) fail();
  sqlite3_busy_timeout(handle_.get(), reading_patience_milliseconds);
  return status == SQLITE_OK;
}

void Database::abandon() { sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

std::string Database::image() {
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      sqlite3_serialize(handle_.get(), "main", &size, 0), sqlite3_free);
  if (!bytes) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(bytes.get()), static_cast<std::size_t>(size)};
}

}  // namespace dicemill
