#include "service/job_pool.hpp"

#include "common/base/hash.hpp"
#include "service/job_clock.hpp"
#include "service/submitted_run.hpp"

namespace dicemill {
namespace {

constexpr int most_deaths = 10;
constexpr double a_good_while_seconds = 60;
constexpr auto pause_after_trouble = std::chrono::seconds(5);
// With less, a job would fail for no fault of its own.
constexpr std::uint64_t least_free_room = 16U << 20U;

}  // namespace

JobPool::JobPool(JobStore& store, Network& network, Token token, const Confinement& confinement,
                 std::size_t at_once, Log log)
    : store_(store),
      network_(network),
      token_(std::move(token)),
      setup_(setup_for_submitted_jobs(confinement)),
      log_(std::move(log)),
      queue_(at_once) {
  setup_.files = store.files().folder();
  setup_.scratches = store.folder() / "scratch";
  setup_.secrets.push_back(store.folder());
  for (const auto& [number, record] : store.jobs()) {
    if (!record.has_ended()) queue_.add(number, record.job.person);
  }
}

void JobPool::add(const JobRecord& record) {
  log_(fmt::format("{} submitted {} as {}", record.job.person, record.job.name, record.job.id));
  queue_.add(record.number, record.job.person);
}

void JobPool::cancel(const JobRecord& record) {
  if (record.job.state == "cancelled") return;
  if (record.has_ended())
    throw InputError("{} has {} already; `dicemill fetch {}` gets it", record.job.id,
                     record.job.state, record.job.id);
  JobRecord cancelled = record;
  cancelled.job.state = "cancelled";
  store_.replace(cancelled);
  log_(record.job.id + " is cancelled");
  if (const auto found = processes_.find(record.number); found != processes_.end())
    return found->second.stop();
  queue_.remove(record.number, record.job.person);
  store_.tidy(record.number);
}

void JobPool::stop() {
  is_stopping_ = true;
  for (auto& [number, process] : processes_) process.stop();
}

void JobPool::serve(bool may_start) {
  for (auto next = processes_.begin(); next != processes_.end();) {
    const auto current = next++;
    const std::uint64_t number = current->first;
    auto ending = current->second.serve();
    if (!ending) continue;
    processes_.erase(current);
    finish(number, std::move(*ending));
  }
  while (may_start && !is_stopping_ && Clock::now() >= next_start_) {
    const auto number = queue_.take_next(Clock::now());
    if (!number) break;
    start(*number);
  }
}

void JobPool::start(std::uint64_t number) {
  const JobRecord& record = store_.jobs().at(number);
  if (free_room(store_.folder()) < least_free_room) return hold_off(record, "its disk is full");
  // With no results to fetch, only running the jobs can free their files.
  if (!store_.make_room() &&
      store_.bytes_needed() > std::max(store_.most_bytes(), store_.files().held_bytes()))
    return hold_off(record, "results that nobody has fetched fill its --keep");
  try {
    ExecutorSetup setup = setup_;
    setup.kept = store_.run_folder(number);
    // Each person has their own, so that nobody can change what another's job is built from.
    setup.cache = store_.folder() / "caches" / content_hash(record.job.person).substr(0, 32);
    fs::create_directories(setup.cache);
    if (fs::create_directory(setup.kept)) sync_folder(setup.kept.parent_path());
    processes_.try_emplace(number, submitted_job_command(setup, record), network_, token_,
                           record.job);
    trouble_.clear();
  } catch (const std::runtime_error& error) {
    hold_off(record, error.what());
  }
}

void JobPool::finish(std::uint64_t number, JobProcess::Ending ending) {
  JobRecord record = store_.jobs().at(number);
  wire::KeptJob& job = record.job;
  if (!record.has_ended()) {
    const bool has_failed = ending.outcome && ending.outcome->state == "failed";
    // Whatever stops us may have stopped the programs that the job runs.
    if (is_stopping_ && (!ending.outcome || ending.outcome->state != "finished"))
      return queue_.add(number, job.person);
    if (has_failed && free_room(store_.folder()) < least_free_room)
      return hold_off(record, "its disk is full");
    if (!ending.outcome && ++deaths_[number] < most_deaths) {
      log_(
          fmt::format("{} goes on in a new process; its last ended with {}", job.id, ending.death));
      return queue_.add(number, job.person);
    }
    const wire::KeptJob outcome = ending.outcome.value_or(
        wire::KeptJob{.state = "failed",
                      .reason = fmt::format("its process died {} times in a row, the last with {}",
                                            most_deaths, ending.death)});
    job.state = outcome.state;
    job.reason = outcome.reason;
    job.is_mistake = outcome.is_mistake;
    job.status = outcome.status;
  }
  if (ending.outcome) job.outlook = std::move(ending.outcome->outlook);
  try {
    store_.replace(record);
  } catch (const Error& error) {
    // The next process finds that the run has ended, and says so again.
    if (!store_.jobs().at(number).has_ended()) return hold_off(record, error.what());
  }
  log_(fmt::format("{} has ended: {}", job.id, job.state == "finished" ? job.status : job.state));
  deaths_.erase(number);
  queue_.remove(number, job.person);
  store_.tidy(number);
}

void JobPool::hold_off(const JobRecord& record, const std::string& cause) {
  queue_.add(record.number, record.job.person);
  next_start_ = Clock::now() + pause_after_trouble;
  if (cause != std::exchange(trouble_, cause)) log_("no job can start: " + cause);
}

void JobPool::add_to(Waiting& waiting) {
  for (auto& [number, process] : processes_) process.add_to(waiting);
}

void JobPool::note(const wire::Snapshot& snapshot) {
  // A job's earlier session may linger, but comes before its present one.
  std::map<std::string_view, const wire::JobStatus*> by_id;
  for (const wire::JobStatus& status : snapshot.jobs) by_id[status.kept_job] = &status;
  const TimePoint now = Clock::now();
  // After a longer gap, the broker was away.
  const Duration passed =
      std::min<Duration>(now - std::exchange(last_noted_, now), 2 * JobClock::step);
  for (const auto& [number, process] : processes_) {
    const wire::KeptJob& job = store_.jobs().at(number).job;
    bool waits_for_farm = false;
    if (const auto found = by_id.find(job.id); found != by_id.end()) {
      const wire::JobStatus& status = *found->second;
      const bool has_advanced = queue_.note(number, job.person, status, now);
      waits_for_farm = !has_advanced && status.devices == 0 && status.items_left > 0;
      if (has_advanced && status.seconds > a_good_while_seconds) deaths_.erase(number);
    }
    if (!waits_for_farm)
      JobClock(store_.run_folder(number)).wind(std::min(passed, now - process.started()));
  }
}

bool JobPool::is_over(const JobRecord& record) const {
  return record.has_ended() && !processes_.contains(record.number);
}

wire::KeptJob JobPool::describe(const JobRecord& record) const {
  wire::KeptJob job = record.job;
  if (is_over(record)) return job;
  queue_.describe(record.number, job, Clock::now());
  if (!trouble_.empty() && !processes_.contains(record.number))
    job.reason = "the sampler service can start no job: " + trouble_;
  return job;
}

}  // namespace dicemill
