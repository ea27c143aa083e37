#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "dicemill/job.hpp"
#include "kernels/compiler/source_files.hpp"
#include "sampler/store/database.hpp"

// The run file's tables, and the part of them that a run starts with.

namespace dicemill {

struct StoredJob {
  Job job;
  SourceFiles sources;
};

/// The bytes of a run file that has no rounds yet.
std::string new_run_file(const Job& job, const SourceFiles& sources);

// These throw an InputError if the file is no run file, is of a newer format, or is damaged.
void check_format(Database& database, const fs::path& path);
/// Checks the format and then every page.
void check_run_file(Database& database, const fs::path& path);
StoredJob read_stored_job(Database& database, const fs::path& path);

/// Those of a run file, with no rows.
void create_tables(Database& database);
int format_of(Database& database);
/// Brings a file of an older format up to this one. Call it within a transaction.
void migrate(Database& database);

/// What a solver printed, by each call's key (programs/solver_arguments.hpp). One that failed where
/// that was excused has NaNs.
using Calls = std::unordered_map<std::string, std::vector<double>>;

void write_call(Database& database, const std::string& key, const std::vector<double>& outputs);
/// Throws an InputError if one is damaged.
Calls read_calls(Database& database, const fs::path& path);

}  // namespace dicemill
