#include "service/service.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "common/protocol/host.hpp"
#include "service/job_clock.hpp"

namespace dicemill {
namespace {

/// Empty past the end, and if there is no such file. The job may have left a link in its place.
std::string read_result_piece(const fs::path& path, std::uint64_t offset) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file && errno == ENOENT) return {};
  std::string bytes(wire::chunk_size, '\0');
  const ssize_t count =
      file ? pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) : -1;
  if (count < 0) throw_errno("read " + path.string());
  bytes.resize(static_cast<std::size_t>(count));
  return bytes;
}

bool may_steer(const wire::Caller& caller, const wire::KeptJob& job) {
  return caller.keeps_farm || (caller.role == Role::submit && caller.person == job.person);
}

}  // namespace

Service::Service(const Token& token, const ServiceOptions& options)
    : log_(options.log),
      store_(options.state, options.most_bytes, log_),
      // With the same instance, a restarted service takes the place of its old session at once.
      link_(network_, token,
            {.role = Role::submit, .instance = store_.instance(), .name = host_name()}),
      pool_(store_, network_, token, options.confinement, options.jobs_at_once, log_) {}

void Service::run(int stop) {
  for (bool is_stopping = false; !is_stopping || pool_.count_running() > 0;) {
    Waiting waiting;
    link_.add_to(waiting);
    pool_.add_to(waiting);
    waiting.on_readable(is_stopping ? -1 : stop);
    waiting.until(next_tick_);
    waiting.wait();
    if (!is_stopping && is_readable(stop)) {
      is_stopping = true;
      pool_.stop();
    }
    // A flood of calls must not keep the jobs waiting.
    for (const TimePoint end = Clock::now() + std::chrono::milliseconds(20); Clock::now() < end;) {
      auto event = link_.next();
      if (!event) break;
      hear(std::move(*event));
    }
    pool_.serve(is_accepted_ && link_.joined());
    if (Clock::now() >= next_tick_) tick();
  }
}

void Service::hear(BrokerLink::Event event) {
  const auto* message = std::get_if<wire::Message>(&event);
  if (message == nullptr) {
    log_(std::get<BrokerLink::Trouble>(event).text + "; trying again");
  } else if (const auto* welcome = std::get_if<wire::Welcome>(message)) {
    if (welcome->version == first_release) {
      throw Error("{}", describe_version_gap("the broker", first_release, "this sampler service",
                                             DICEMILL_VERSION));
    }
    is_accepted_ = false;
    tick();
  } else if (const auto* snapshot = std::get_if<wire::Snapshot>(message)) {
    // The broker would have refused our offer before it sent this.
    if (!std::exchange(is_accepted_, true)) {
      log_(fmt::format("serving the farm from {}, with {} unfinished jobs",
                       store_.folder().string(), pool_.count_waiting() + pool_.count_running()));
    }
    pool_.note(*snapshot);
  } else if (const auto* call = std::get_if<wire::Call>(message)) {
    wire::Answer reply{.call = call->call, .caller = call->caller};
    try {
      answer(*call, reply);
    } catch (const std::runtime_error& error) {
      reply.error = error.what();
      reply.is_mistake = dynamic_cast<const InputError*>(&error) != nullptr;
    }
    link_.send(std::move(reply));
  }
}

void Service::tick() {
  next_tick_ = Clock::now() + JobClock::step;
  uploads_.expire(Clock::now());
  const auto unfetched = std::ranges::count_if(store_.jobs(), [](const auto& entry) {
    return entry.second.has_ended() && !entry.second.is_done_with();
  });
  const std::uint64_t needed = store_.bytes_needed();
  const std::uint64_t allowed = std::min(
      store_.most_bytes(), needed + std::min(store_.most_bytes(), free_room(store_.folder())));
  link_.send(
      wire::Serve{{pool_.count_waiting(), pool_.count_running(),
                   static_cast<std::uint64_t>(unfetched), needed, allowed, DICEMILL_VERSION}});
  if (!is_accepted_ || pool_.count_running() > 0) link_.send(wire::StatusQuery{});
}

void Service::answer(const wire::Call& call, wire::Answer& answer) {
  if (call.action == "list" && call.id.empty()) {
    std::map<std::uint64_t, wire::KeptJob> jobs = store_.unreadable();
    for (const auto& [number, record] : store_.jobs()) {
      wire::KeptJob& job = jobs[number] = pool_.describe(record);
      // An error may quote the job's files.
      if (job.state == "failed" && !may_steer(call.caller, job)) job.reason.clear();
    }
    for (auto& [number, job] : jobs) answer.jobs.push_back(std::move(job));
    return;
  }
  if (call.caller.role != Role::submit) throw InputError("this takes a submit token");
  if (call.action != "submit" && call.action != "put") return answer_about_job(call, answer);
  const std::uint64_t known = store_.last_number();
  const JobRecord* record = uploads_.take(call, answer);
  if (record == nullptr) return;
  if (record->number > known) pool_.add(*record);
  answer.jobs.push_back(pool_.describe(*record));
}

void Service::answer_about_job(const wire::Call& call, wire::Answer& answer) {
  const JobRecord& record = store_.find(call.id);
  if (!may_steer(call.caller, record.job)) {
    throw Error("{} was submitted by {}; only they, or whoever keeps the farm, can {} it", call.id,
                record.job.person, call.action == "cancel" ? "cancel" : "fetch");
  }
  const bool is_over = pool_.is_over(record);
  if (call.action == "list") {
    answer.jobs.push_back(is_over ? store_.read_whole(record.number).job : pool_.describe(record));
  } else if (call.action == "cancel") {
    pool_.cancel(record);
  } else if (call.action == "get" && is_over && is_result_file(call.name)) {
    answer.bytes = read_result_piece(store_.run_folder(record.number) / call.name, call.offset);
  } else if (call.action == "fetched" && is_over) {
    JobRecord fetched = store_.read_whole(record.number);
    fetched.job.is_fetched = true;
    store_.replace(fetched);
  } else {
    throw Error("the sampler service cannot '{}' {}", call.action, call.id);
  }
}

}  // namespace dicemill
