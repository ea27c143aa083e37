#include "service/uploads.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "common/protocol/versions.hpp"

namespace dicemill {
namespace {

constexpr auto patience_with_submitter = std::chrono::minutes(1);

[[noreturn]] void throw_full(const JobStore& store) {
  std::map<std::string, std::size_t> unfetched;
  for (const auto& [number, record] : store.jobs()) {
    if (record.has_ended() && !record.is_done_with()) ++unfetched[record.job.person];
  }
  std::vector<std::string> counts;
  counts.reserve(unfetched.size());
  for (const auto& [person, count] : unfetched)
    counts.push_back(fmt::format("{} of {}", count, person));
  throw Error(
      "the sampler service has no room for this job: it keeps at most {} jobs and {} (`dicemill "
      "sampler --keep SIZE`), and drops none before it is fetched; {}",
      JobStore::most_jobs, size_text(store.most_bytes()),
      counts.empty() ? "send fewer files, or wait for jobs to end"
                     : fmt::format("fetch the jobs that have ended ({})", fmt::join(counts, ", ")));
}

}  // namespace

Uploads::Upload::Upload(FileStore& file_store, const wire::Call& offer)
    : store(file_store), name(offer.name), files(offer.files), fetcher(store.folder(), true) {
  for (const wire::FileRef& file : files) store.hold(file);
}

Uploads::Upload::~Upload() {
  for (const wire::FileRef& file : files) store.release(file);
}

const JobRecord* Uploads::take(const wire::Call& call, wire::Answer& answer) {
  // Nobody can then add to another's job.
  const std::string key = call.id + ' ' + call.caller.person;
  if (const JobRecord* stored = store_.find_by_key(key)) return stored;
  if (!open_.contains(key) && call.action == "put") return nullptr;
  try {
    if (!open_.contains(key)) begin(key, call);
    Upload& upload = open_.at(key);
    upload.heard = Clock::now();
    for (const wire::FileChunk& chunk : call.chunks) {
      const auto fetched = upload.fetcher.accept(chunk, upload.heard);
      if (fetched && !fetched->error.empty())
        throw Error("on the sampler service's machine, {}", fetched->error);
      if (fetched) upload.missing.erase(fetched->hash);
    }
    if (upload.missing.empty()) return &finish(key, upload, call.caller.person);
    answer.wanted = upload.fetcher.requests(Clock::now());
    return nullptr;
  } catch (const std::exception&) {
    open_.erase(key);
    throw;
  }
}

void Uploads::begin(const std::string& key, const wire::Call& offer) {
  if (!is_same_series(offer.caller.version, DICEMILL_VERSION)) {
    throw Error("{}", describe_version_gap("the sampler service", DICEMILL_VERSION,
                                           "this submitter", offer.caller.version));
  }
  if (std::ranges::count(offer.files, wire::kept_run_file, &wire::FileRef::name) != 1)
    throw Error("a submitted job needs one file {}", wire::kept_run_file);
  for (const wire::FileRef& file : offer.files) {
    if (file.size > store_.most_bytes()) throw_full(store_);
  }
  Upload& upload = open_.try_emplace(key, store_.files(), offer).first->second;
  if (!store_.make_room()) throw_full(store_);
  for (const wire::FileRef& file : upload.files) {
    if (!upload.fetcher.want(0, file)) upload.missing.insert(file.hash);
  }
}

const JobRecord& Uploads::finish(const std::string& key, Upload& upload,
                                 const std::string& person) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  JobRecord record{.key = key,
                   .job = {.name = upload.name,
                           .person = person,
                           .state = "waiting",
                           .submitted = std::chrono::duration<double>(now).count()}};
  std::vector<wire::FileRef> others;
  for (const wire::FileRef& file : upload.files)
    (file.name == wire::kept_run_file ? record.run_file : others.emplace_back()) = file;
  record.file_list = store_.files().add_list(others);
  const JobRecord& stored = store_.add(std::move(record));
  open_.erase(key);
  return stored;
}

void Uploads::expire(TimePoint now) {
  std::erase_if(
      open_, [&](const auto& entry) { return now - entry.second.heard > patience_with_submitter; });
}

}  // namespace dicemill
