#include "service/job_store.hpp"

#include <sys/stat.h>

#include <charconv>

#include "common/base/hash.hpp"
#include "common/base/os/state_folders.hpp"
#include "service/stored_forms.hpp"

namespace dicemill {
namespace {

/// 0 if it is no id.
std::uint64_t number_of(std::string_view id) {
  std::uint64_t number = 0;
  if (wire::is_kept_job_id(id)) std::from_chars(id.begin() + 1, id.end(), number);
  return number;
}

std::uint64_t instance_in(const fs::path& file) {
  if (!fs::exists(file)) write_durable_file(file, random_text());
  return std::stoull(content_hash(read_file(file)).substr(0, 16), nullptr, 16);
}

}  // namespace

JobStore::JobStore(const fs::path& folder, std::uint64_t most_bytes, Log log)
    : lock_(lock_state_folder(folder, "sampler")),
      folder_(fs::canonical(folder)),
      most_bytes_(most_bytes),
      log_(std::move(log)),
      instance_(instance_in(folder_ / "instance")),
      files_(folder_ / "files") {
  for (const char* name : {"jobs", "runs"}) fs::create_directory(folder_ / name);
  sync_folder(folder_);
  remove_leftovers(folder_ / "jobs");
  if (fs::exists(folder_ / "last-id")) last_number_ = number_of(read_file(folder_ / "last-id"));
  // A new job must not find the run of one whose record was lost.
  for (const auto& run : fs::directory_iterator(folder_ / "runs"))
    last_number_ = std::max(last_number_, number_of(run.path().filename().string()));
  for (const auto& file : fs::directory_iterator(folder_ / "jobs")) load(file);
}

void JobStore::load(const fs::path& file) {
  const std::uint64_t number = number_of(file.filename().string());
  if (number == 0) return;
  last_number_ = std::max(last_number_, number);
  JobRecord record;
  try {
    record = read_stored<JobRecord>(file);
    if (!record.has_ended()) files_.hold_list(record.file_list);
  } catch (const Error& error) {
    unreadable_.insert(number);
    return log_(fmt::format("j{} cannot go on, and any work of it stays in {}: {}", number,
                            run_folder(number).string(), error.what()));
  }
  if (record.format > JobRecord().format) {
    throw InputError("{} is of a later release; use that dicemill, or another --state DIR",
                     folder_.string());
  }
  const bool has_ended = record.has_ended();
  if (!has_ended) files_.hold(record.run_file);
  remember(std::move(record));
  if (has_ended) measure(number);
}

std::map<std::uint64_t, wire::KeptJob> JobStore::unreadable() const {
  std::map<std::uint64_t, wire::KeptJob> jobs;
  for (const std::uint64_t number : unreadable_) {
    struct stat file = {};
    if (stat(record_file(number).c_str(), &file) != 0) continue;
    jobs[number] = {.id = fmt::format("j{}", number),
                    .state = "failed",
                    .reason = "the sampler service cannot read its record; see its log",
                    .submitted = static_cast<double>(file.st_mtime)};
  }
  return jobs;
}

fs::path JobStore::record_file(std::uint64_t number) const {
  return folder_ / fmt::format("jobs/j{}", number);
}

fs::path JobStore::run_folder(std::uint64_t number) const {
  return folder_ / fmt::format("runs/j{}", number);
}

const JobRecord& JobStore::find(const std::string& id) const {
  const std::uint64_t number = number_of(id);
  if (const auto found = jobs_.find(number); found != jobs_.end()) return found->second;
  if (number == 0 || number > last_number_)
    throw InputError("no job {} was submitted; `dicemill jobs` lists them", id);
  if (fs::exists(record_file(number)) || fs::exists(run_folder(number)))
    throw Error("the sampler service cannot read its record of {}; see its log", id);
  throw InputError("{} was fetched or cancelled, and has since been dropped to make room", id);
}

const JobRecord* JobStore::find_by_key(const std::string& key) const {
  const auto found = numbers_by_key_.find(key);
  return found == numbers_by_key_.end() ? nullptr : &jobs_.at(found->second);
}

JobRecord JobStore::read_whole(std::uint64_t number) const {
  return read_stored<JobRecord>(record_file(number));
}

const JobRecord& JobStore::add(JobRecord record) {
  const std::uint64_t number = record.number = last_number_ + 1;
  record.job.id = fmt::format("j{}", number);
  sync_folder(files_.folder());
  write_durable_file(record_file(number), stored_bytes(record));
  last_number_ = number;
  files_.hold_list(record.file_list);
  files_.hold(record.run_file);
  remember(std::move(record));
  return jobs_.at(number);
}

void JobStore::replace(const JobRecord& record) {
  write_durable_file(record_file(record.number), stored_bytes(record));
  remember(record);
}

void JobStore::remember(JobRecord record) {
  std::string& reason = record.job.reason;
  reason = reason.substr(0, std::min(reason.find('\n'), wire::longest_name));
  numbers_by_key_[record.key] = record.number;
  jobs_[record.number] = std::move(record);
}

void JobStore::tidy(std::uint64_t number) {
  files_.release_list(jobs_.at(number).file_list);
  files_.release(jobs_.at(number).run_file);
  measure(number);
}

void JobStore::measure(std::uint64_t number) {
  std::uint64_t bytes = room_for(0);
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(run_folder(number), missing)) {
    if (is_result_file(entry.path().filename()) && !entry.is_symlink() && entry.is_regular_file()) {
      bytes += room_for(entry.file_size());
    } else {
      remove_tree(entry);
    }
  }
  sizes_[number] = bytes;
  result_bytes_ += bytes;
}

bool JobStore::make_room() {
  files_.trim(most_bytes_ - std::min(result_bytes_, most_bytes_));
  const auto fits = [&] {
    return files_.bytes() + result_bytes_ <= most_bytes_ && jobs_.size() < most_jobs;
  };
  if (bytes_needed() > most_bytes_) return false;
  for (auto next = sizes_.begin(); !fits() && next != sizes_.end();) {
    const std::uint64_t number = (next++)->first;
    if (jobs_.at(number).is_done_with()) drop(number);
  }
  return fits();
}

void JobStore::drop(std::uint64_t number) {
  const JobRecord& record = jobs_.at(number);
  log_(fmt::format("dropped {} of {} to make room; it was {}", record.job.id, record.job.person,
                   record.job.is_fetched ? "fetched" : "cancelled"));
  // So that its id is not given out again.
  if (number == last_number_) write_durable_file(folder_ / "last-id", record.job.id);
  remove_tree(run_folder(number));
  remove_tree(record_file(number));
  result_bytes_ -= sizes_.extract(number).mapped();
  numbers_by_key_.erase(record.key);
  jobs_.erase(number);
}

std::uint64_t JobStore::bytes_needed() const {
  std::uint64_t bytes = files_.held_bytes();
  for (const auto& [number, size] : sizes_) bytes += jobs_.at(number).is_done_with() ? 0 : size;
  return bytes;
}

}  // namespace dicemill
