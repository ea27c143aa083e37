#include "sampler/store/stored_job.hpp"

#include <array>
#include <cstring>

#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "sampler/job/sweep.hpp"
#include "sampler/store/job_json.hpp"
#include "sampler/store/packing.hpp"

namespace dicemill {
namespace {

/// "Dice".
constexpr int application_id = 0x44696365;
constexpr int format_version = 3;
constexpr std::size_t call_hash_length = 16;

// docs/reference/run-file.md describes these. A new file is made as format 1, and then migrated.
constexpr const char* schema = R"(
CREATE TABLE job (name TEXT, created TEXT, json TEXT, hash TEXT);
CREATE TABLE sources (role TEXT, path TEXT, text TEXT, hash TEXT);
CREATE TABLE tables (name TEXT, columns INTEGER, cells BLOB, hash TEXT);
CREATE TABLE points (point INTEGER, parameter TEXT, value REAL);
CREATE TABLE proposals (
  hash TEXT PRIMARY KEY, sequence TEXT, map_bins INTEGER, mixture_components INTEGER,
  mixture_band INTEGER, pinned_axes INTEGER, map BLOB, mixture BLOB, boxes BLOB);
CREATE TABLE rounds (
  point INTEGER, round INTEGER, proposal TEXT, samples INTEGER, samples_done INTEGER,
  wants_values INTEGER, budget INTEGER, seconds REAL, strands BLOB, data BLOB,
  PRIMARY KEY (point, round));
CREATE TABLE shares (
  point INTEGER, round INTEGER, worker TEXT, device TEXT, samples INTEGER, seconds REAL,
  PRIMARY KEY (point, round, worker, device)) WITHOUT ROWID;
CREATE TABLE estimates (
  point INTEGER, round INTEGER, name TEXT, mean REAL, error REAL,
  PRIMARY KEY (point, round, name)) WITHOUT ROWID;
CREATE TABLE results (
  point INTEGER PRIMARY KEY, status TEXT, method TEXT, reason TEXT, samples INTEGER, seconds REAL,
  warnings TEXT, data BLOB);
CREATE TABLE outputs (
  point INTEGER, name TEXT, mean REAL, error REAL, PRIMARY KEY (point, name)) WITHOUT ROWID;
CREATE TABLE devices (
  id INTEGER PRIMARY KEY, worker TEXT, device TEXT, threads INTEGER, UNIQUE (worker, device));
CREATE TABLE spans (
  start INTEGER, id INTEGER, point INTEGER, round INTEGER, held_up INTEGER, computing INTEGER,
  round_end INTEGER, sampler INTEGER, loading INTEGER, yielded INTEGER, lost INTEGER,
  duplicated INTEGER, other_jobs INTEGER, messages INTEGER, unused INTEGER,
  PRIMARY KEY (start, id)) WITHOUT ROWID;
)";

/// The first takes format 1 to format 2, and so on.
constexpr std::array<const char*, format_version - 1> migrations = {R"(
CREATE TABLE epochs (
  point INTEGER, first_round INTEGER, methods INTEGER, data BLOB, PRIMARY KEY (point, first_round));
CREATE TABLE comparisons (point INTEGER PRIMARY KEY, data BLOB);
)",
                                                                    R"(
CREATE TABLE calls (arguments TEXT PRIMARY KEY, outputs BLOB, hash TEXT) WITHOUT ROWID;
)"};

/// Of a row's cells as SQLite gives them back.
std::string hash_of(std::string_view first, std::string_view second, std::string_view bytes) {
  return content_hash(fmt::format("{}\n{}\n{}", first, second, content_hash(bytes)));
}

void add_source(Database& database, const std::string& role, const std::string& path,
                const std::string& text) {
  database.run("INSERT INTO sources VALUES (?, ?, ?, ?)",
               {role, path, text, hash_of(role, path, text)});
}

std::vector<double> doubles_in(const std::string& blob) {
  std::vector<double> numbers(blob.size() / sizeof(double));
  if (!numbers.empty()) std::memcpy(numbers.data(), blob.data(), numbers.size() * sizeof(double));
  return numbers;
}

/// "12", or for a table of three axes the lengths of the last two: "3x4".
std::string columns_cell(const Table& table) {
  return table.depth == 0 ? std::to_string(table.columns)
                          : fmt::format("{}x{}", table.columns / table.depth, table.depth);
}

Table table_from(const std::vector<std::string>& row) {
  const std::size_t cross = row[1].find('x');
  const std::size_t depth = cross == std::string::npos ? 0 : std::stoul(row[1].substr(cross + 1));
  return {row[0], std::stoul(row[1]) * std::max<std::size_t>(depth, 1), doubles_in(row[2]), depth};
}

}  // namespace

int format_of(Database& database) {
  return std::stoi(database.run("PRAGMA user_version").at(0).at(0));
}

void migrate(Database& database) {
  for (int format = format_of(database); format < format_version; ++format) {
    database.script(migrations.at(static_cast<std::size_t>(format - 1)));
    database.script(fmt::format("PRAGMA user_version = {}", format + 1).c_str());
  }
}

void create_tables(Database& database) {
  database.script(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = 1; {}", application_id, schema)
          .c_str());
  migrate(database);
}

std::string new_run_file(const Job& job, const SourceFiles& sources) {
  Database database;
  create_tables(database);
  const std::string json = job_to_json(job);
  database.run("INSERT INTO job VALUES (?, strftime('%Y-%m-%dT%H:%M:%SZ'), ?, ?)",
               {job.name, json, content_hash(json)});
  if (!job.text.empty()) add_source(database, "job", "", job.text);
  for (const auto& [path, text] : sources) {
    add_source(database, path == source_key(job.model.source) ? "model" : "header", path, text);
  }
  for (const Table& table : job.model.tables) {
    const std::string_view cells = bytes_of(table.cells);
    database.run("INSERT INTO tables VALUES (?, ?, ?, ?)",
                 {table.name, columns_cell(table), Blob{std::string(cells)},
                  hash_of(table.name, columns_cell(table), cells)});
  }
  for (std::size_t point = 0; point < count_points(job.sweep); ++point) {
    for (const auto& [name, value] : values_at(job.sweep, point)) {
      database.run("INSERT INTO points VALUES (?, ?, ?)",
                   {static_cast<std::int64_t>(point), name, value});
    }
  }
  return database.image();
}

void check_format(Database& database, const fs::path& path) {
  if (database.run("PRAGMA application_id").at(0).at(0) != std::to_string(application_id)) {
    throw InputError("{} is not a run file; name the file that `dicemill run` wrote",
                     path.string());
  }
  const int version = format_of(database);
  if (version < 1) refuse_damaged(path, "it has no format");
  if (version > format_version) {
    throw InputError("{} has format {}, and this dicemill reads up to {}; use a newer dicemill",
                     path.string(), version, format_version);
  }
}

void check_run_file(Database& database, const fs::path& path) {
  check_format(database, path);
  if (database.run("PRAGMA integrity_check(1)").at(0).at(0) != "ok") {
    refuse_damaged(path, "its pages do not fit together");
  }
}

void write_call(Database& database, const std::string& key, const std::vector<double>& outputs) {
  const std::string_view bytes = bytes_of(outputs);
  database.run(
      "REPLACE INTO calls VALUES (?, ?, ?)",
      {key, Blob{std::string(bytes)}, hash_of(key, "", bytes).substr(0, call_hash_length)});
}

Calls read_calls(Database& database, const fs::path& path) {
  Calls calls;
  if (format_of(database) < 3) return calls;
  database.for_each("SELECT arguments, outputs, hash FROM calls", {}, [&](Database::Row row) {
    if (hash_of(row[0], "", row[1]).substr(0, call_hash_length) != row[2])
      refuse_damaged(path, "a call of its program fails its checksum");
    calls[std::move(row[0])] = doubles_in(row[1]);
  });
  return calls;
}

StoredJob read_stored_job(Database& database, const fs::path& path) {
  const auto jobs = database.run("SELECT json, hash FROM job");
  if (jobs.size() != 1 || content_hash(jobs[0][0]) != jobs[0][1]) {
    refuse_damaged(path, "the job fails its checksum");
  }
  StoredJob stored{job_from_json(jobs[0][0])};
  const auto checked_rows = [&](const char* query) {
    auto rows = database.run(query);
    for (const auto& row : rows) {
      if (hash_of(row[0], row[1], row[2]) != row[3]) {
        refuse_damaged(path, "a source or a table fails its checksum");
      }
    }
    return rows;
  };
  Model& model = stored.job.model;
  for (const auto& row : checked_rows("SELECT role, path, text, hash FROM sources")) {
    (row[0] == "job" ? stored.job.text : stored.sources[row[1]]) = row[2];
    if (row[0] == "model") model.source = row[1];
  }
  if (model.source.empty() && model.expression.empty() && model.programs.empty()) {
    refuse_damaged(path, "it has no model");
  }
  for (const auto& row :
       checked_rows("SELECT name, columns, cells, hash FROM tables ORDER BY rowid")) {
    model.tables.push_back(table_from(row));
  }
  return stored;
}

}  // namespace dicemill
