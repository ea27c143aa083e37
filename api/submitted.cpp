#include "api/submitted.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/hash.hpp"
#include "common/base/os/process.hpp"
#include "common/base/readable.hpp"
#include "common/base/text.hpp"
#include "common/client/service_link.hpp"
#include "common/client/shipping.hpp"
#include "common/client/steering.hpp"
#include "common/client/watcher.hpp"
#include "common/protocol/transport/file_transfer.hpp"
#include "dicemill/run_file.hpp"
#include "sampler/results/advice.hpp"
#include "sampler/run/job_runner.hpp"
#include "sampler/store/file_lock.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

const Token& token_of(const FarmAccess& access, Role role = Role::submit) {
  if (!access.token) {
    throw InputError(
        "submitted jobs need a farm; give its submit token as `farm`, or in DICEMILL_FARM");
  }
  if (role != Role::watch) require_role(*access.token, role);
  return *access.token;
}

/// What a sampler's command names, such as its script, or the file in `--in=data.txt`. A full path
/// outside the job's folder is taken to be on the service's machine too.
std::vector<std::string> files_named_by_command(const Job& job) {
  std::vector<std::string> names;
  for (const std::string& word : job.command) {
    const fs::path name = word.starts_with('-') ? word.substr(word.find('=') + 1) : word;
    std::error_code missing;
    if (fs::is_regular_file(job.folder / name, missing) &&
        (name.is_relative() ||
         *name.lexically_proximate(job.folder.lexically_normal()).begin() != "..")) {
      names.push_back(name);
    }
  }
  return names;
}

std::map<std::string, fs::path> files_of(const Job& job, const std::vector<std::string>& more) {
  std::vector<std::string> names = files_named_by_command(job) + more;
  for (const ProgramVariant& program : job.model.programs) names = names + program.files;
  return files_to_ship(job.folder, names);
}

std::string send_job(ServiceLink& service, const std::string& name,
                     const std::map<std::string, fs::path>& files) {
  wire::Call offer{.action = "submit", .id = random_text(), .name = name};
  std::map<std::string, fs::path> by_hash;
  for (const auto& [file, path] : files) {
    by_hash[offer.files.emplace_back(describe_shipped_file(file, path)).hash] = path;
  }
  try {
    wire::Answer answer = service.call(offer);
    while (answer.jobs.empty()) {
      if (answer.wanted.empty()) {  // the service has restarted, or an answer was lost
        service.pause(100ms);
        answer = service.call(offer);
        continue;
      }
      wire::Call put{.action = "put", .id = offer.id};
      for (const wire::FileWanted& wanted : answer.wanted)
        put.chunks.push_back(read_chunk(by_hash.at(wanted.hash), wanted));
      answer = service.call(std::move(put));
    }
    return answer.jobs.front().id;
  } catch (const ServiceLink::Unanswered& error) {
    throw Error("{}: {}",
                service.may_have_arrived()
                    ? "the job may have been submitted, which `dicemill jobs` will show"
                    : "the job was not submitted",
                error.what());
  }
}

SubmittedJob public_form(const wire::KeptJob& kept) {
  SubmittedJob job{kept.id,     kept.name,      kept.person,     kept.state,          kept.reason,
                   kept.status, kept.submitted, kept.is_fetched, kept.outlook.summary};
  for (const auto& [name, value, error] : kept.outlook.estimates)
    job.estimates.push_back({name, value, error});
  if (kept.outlook.foreseen) job.seconds_left = kept.outlook.seconds_left;
  return job;
}

void check_id(const std::string& id) {
  if (wire::is_kept_job_id(id) && id.size() <= wire::longest_name) return;
  throw InputError("'{}' is not the id of a submitted job, such as j12; `dicemill jobs` lists them",
                   printable(id));
}

wire::KeptJob await_end(ServiceLink& service, const std::string& id, const FetchOptions& options) {
  for (Duration pause = 10ms;; pause = std::min<Duration>(2 * pause, 250ms)) {
    wire::KeptJob kept = service.call({.action = "list", .id = id}).jobs.at(0);
    const SubmittedJob job = public_form(kept);
    if (job.has_ended()) return kept;
    if (!options.wait)
      throw Error("{} has not ended ({}); fetch it later, or wait for it with --wait", id,
                  describe(job));
    if (options.on_progress) options.on_progress(job);
    service.pause(pause);
  }
}

/// Hands one of the job's files to `take`, a piece at a time. One that is missing is empty.
void download(ServiceLink& service, const std::string& id, const std::string& name,
              const std::function<void(std::string_view)>& take) {
  for (std::uint64_t offset = 0;;) {
    const std::string bytes =
        service.call({.action = "get", .id = id, .name = name, .offset = offset}).bytes;
    if (bytes.empty()) return;
    take(bytes);
    offset += bytes.size();
  }
}

/// Returns where it is, or nothing if the job never began.
std::optional<fs::path> save_run_file(ServiceLink& service, const wire::KeptJob& job,
                                      const fs::path& wanted) {
  // Whoever submitted the job chose its name.
  const Claim claim = claim_new(wanted, fs::path(printable(job.name)).filename(), "");
  try {
    AtomicFile run(claim.path);
    bool is_empty = true;
    download(service, job.id, std::string(wire::kept_run_file), [&](std::string_view bytes) {
      run.write(bytes);
      is_empty = false;
    });
    if (is_empty) {
      fs::remove(claim.path);
      return std::nullopt;
    }
    // A run that was killed in the middle of a write is whole only with this.
    std::string journal;
    download(service, job.id, fmt::format("{}-journal", wire::kept_run_file),
             [&](std::string_view bytes) { journal += bytes; });
    if (!journal.empty()) write_durable_file(claim.path.string() + "-journal", journal);
    run.sync();
    run.move_into_place();
    sync_folder(fs::absolute(claim.path).parent_path());
  } catch (const std::exception&) {
    fs::remove(claim.path);
    throw;
  }
  return claim.path;
}

/// An id beats a name, and the caller's own jobs beat other people's.
std::vector<std::string> unfinished_jobs_called(ServiceLink& service, const std::string& text) {
  std::vector<std::string> own;
  std::vector<std::string> others;
  for (const wire::KeptJob& kept : service.call({.action = "list"}).jobs) {
    if (public_form(kept).has_ended()) continue;
    if (kept.id == text) return {text};
    if (kept.name == text) (kept.person == service.person() ? own : others).push_back(kept.id);
  }
  return own.empty() ? others : own;
}

[[noreturn]] void throw_failure(const wire::KeptJob& job, const std::optional<fs::path>& saved) {
  const std::string text = fmt::format(
      "{} has failed: {}{}", job.id, job.reason,
      saved ? fmt::format("\nThe job and its work so far are in {}.", saved->string()) : "");
  if (job.is_mistake) throw InputError("{}", text);
  throw Error("{}", text);
}

}  // namespace

std::string describe(const SubmittedJob& job) {
  std::string text = job.state;
  for (const std::string& detail : {job.status, job.reason}) {
    if (!detail.empty()) text += ": " + detail;
  }
  if (!job.summary.empty()) text += "  " + job.summary;
  if (job.seconds_left) text += fmt::format("  {} left", readable_seconds(*job.seconds_left));
  return printable(text);
}

std::string submit_job(FarmAccess& access, JobRunner& runner, Job job,
                       const SubmitOptions& options) {
  const Token& token = token_of(access);
  if (job.command.empty() && !options.files.empty()) {
    throw InputError(
        "only a job with a sampler command takes more files; a program's are listed in the job "
        "file");
  }
  const TemporaryDirectory folder;
  const fs::path run_file = folder.path() / wire::kept_run_file;
  std::string id;
  runner.pack(std::move(job), options.reuse, run_file, [&](const Job& packed) {
    std::map<std::string, fs::path> files = files_of(packed, options.files);
    files.emplace(wire::kept_run_file, run_file);
    ServiceLink service(token, {access.tell, options.keep_going});
    id = send_job(service, packed.name, files);
  });
  return id;
}

std::vector<SubmittedJob> list_jobs(FarmAccess& access, bool only_mine) {
  ServiceLink service(token_of(access, only_mine ? Role::submit : Role::watch), {access.tell});
  std::vector<SubmittedJob> jobs;
  for (const wire::KeptJob& kept : service.call({.action = "list"}).jobs) {
    // A job whose record cannot be read may be anybody's.
    if (!only_mine || kept.person == service.person() || kept.person.empty())
      jobs.push_back(public_form(kept));
  }
  return jobs;
}

JobResult fetch_job(FarmAccess& access, const std::string& id, const FetchOptions& options) {
  check_id(id);
  // Rather now than after a night's wait.
  if (!options.run_file.empty()) fs::remove(claim_new(options.run_file, "", "").path);
  ServiceLink service(token_of(access), {access.tell, options.keep_going, options.wait});
  wire::KeptJob job;
  std::optional<fs::path> saved;
  try {
    job = await_end(service, id, options);
    saved = save_run_file(service, job, options.run_file);
    service.call({.action = "fetched", .id = id});
  } catch (const ServiceLink::Unanswered& error) {
    if (!saved) throw Error("{} was not fetched, and nothing is lost: {}", id, error.what());
  }
  if (job.state == "failed") throw_failure(job, saved);
  if (!saved && job.state == "finished")
    throw Error(
        "the run file of {} has been removed from the sampler service's folder; submit the job "
        "again",
        id);
  if (!saved) throw Error("{} was cancelled before it began, so it has no result", id);
  if (job.state == "cancelled") access.tell(id + " was cancelled, so this is its result so far");
  JobResult all = RunReader(*saved).result();
  for (Result& point : all.points) advise(point, all.job.goal, all.run_file);
  return all;
}

void cancel_job(FarmAccess& access, const std::string& job) {
  const Token& token = token_of(access);
  if (job.empty() || job.size() > wire::longest_name) {
    throw InputError("a name has from 1 to {} bytes; `dicemill status` lists them",
                     wire::longest_name);
  }
  const wire::Snapshot farm = query_status(token);
  const bool is_id = wire::is_kept_job_id(job);
  // The broker's numbers change, and one is easily an id that has lost its j.
  bool is_a_run = false;
  for (const wire::JobStatus& open : farm.jobs) {
    const bool is_its_number = std::to_string(open.id) == job;
    if (open.kept_job.empty()) {
      is_a_run |= is_its_number || open.name == job;
    } else if (is_its_number && open.name != job) {
      throw InputError(
          "number {} in `status` is the submitted job {} ({}); give its id to cancel it", job,
          printable(open.kept_job), printable(open.name));
    }
  }
  const bool has_service = !farm.sampler.version.empty();
  if (is_id ? is_a_run && !has_service : is_a_run || !has_service)
    return steer(token, {"cancel", job});
  ServiceLink service(token, {access.tell});
  const std::vector<std::string> ids = unfinished_jobs_called(service, job);
  if (ids.size() > 1) {
    throw Error("{} jobs are named '{}'; give the id of one: {}", ids.size(), job,
                fmt::join(ids, ", "));
  }
  if (ids.empty() && (is_a_run || !is_id)) return steer(token, {"cancel", job});
  service.call({.action = "cancel", .id = ids.empty() ? job : ids.front()});
}

}  // namespace dicemill
