#pragma once

#include <string_view>

#include "common/protocol/messages.hpp"

// The wire's names for each message and its fields. One listing serves to write and to read: `f`
// is a Writer or a Reader of codec.cpp. Tests use it too, to make up messages. The fields after
// `optional()` may be missing, and then keep their defaults.

namespace dicemill::wire {

struct Heading {
  std::string_view type;
  /// For a job's messages, which of its channels carries them.
  std::string_view channel = "control";
};

// clang-format off
template <typename Body> inline constexpr Heading heading{"", ""};  // gcc 16 fails on {}
template <> inline constexpr Heading heading<Hello>{"hello"};
template <> inline constexpr Heading heading<Welcome>{"welcome"};
template <> inline constexpr Heading heading<Heartbeat>{"heartbeat"};
template <> inline constexpr Heading heading<Goodbye>{"goodbye"};
template <> inline constexpr Heading heading<Rejoin>{"rejoin"};
template <> inline constexpr Heading heading<Refusal>{"refusal"};
template <> inline constexpr Heading heading<Part>{"part"};
template <> inline constexpr Heading heading<PartTaken>{"part_taken"};
template <> inline constexpr Heading heading<SetHints>{"set_hints"};
template <> inline constexpr Heading heading<HintsInForce>{"hints_in_force"};
template <> inline constexpr Heading heading<Tune>{"tune"};
template <> inline constexpr Heading heading<Tuning>{"tuning"};
template <> inline constexpr Heading heading<StatusQuery>{"status_query"};
template <> inline constexpr Heading heading<Pool>{"pool"};
template <> inline constexpr Heading heading<AddDevice>{"add_device"};
template <> inline constexpr Heading heading<Availability>{"availability"};
template <> inline constexpr Heading heading<Usage>{"usage"};
template <> inline constexpr Heading heading<HostLoad>{"host_load"};
template <> inline constexpr Heading heading<JobProgress>{"job_progress"};
template <> inline constexpr Heading heading<TimeSpent>{"time_spent"};
template <> inline constexpr Heading heading<Steer>{"steer"};
template <> inline constexpr Heading heading<Steered>{"steered"};
template <> inline constexpr Heading heading<Snapshot>{"snapshot"};
template <> inline constexpr Heading heading<Event>{"happening"};
template <> inline constexpr Heading heading<KeptJobs>{"kept_jobs"};
template <> inline constexpr Heading heading<EndedJobs>{"ended_jobs"};
template <> inline constexpr Heading heading<Serve>{"serve"};
template <> inline constexpr Heading heading<Call>{"call"};
template <> inline constexpr Heading heading<Answer>{"answer"};
template <> inline constexpr Heading heading<AskClaims>{"ask_claims", "tasks"};
template <> inline constexpr Heading heading<Release>{"release", "tasks"};
template <> inline constexpr Heading heading<HaltJob>{"halt_job", "tasks"};
template <> inline constexpr Heading heading<Claims>{"claims", "results"};
template <> inline constexpr Heading heading<LeaseShortened>{"lease_shortened", "results"};
template <> inline constexpr Heading heading<JobHalted>{"job_halted", "results"};
template <> inline constexpr Heading heading<OpenJob>{"open_job", "tasks"};
template <> inline constexpr Heading heading<AddVariant>{"add_variant", "tasks"};
template <> inline constexpr Heading heading<Submit>{"submit", "tasks"};
template <> inline constexpr Heading heading<CloseJob>{"close_job", "tasks"};
template <> inline constexpr Heading heading<LoadJob>{"load_job", "tasks"};
template <> inline constexpr Heading heading<OpenBatch>{"open_batch", "tasks"};
template <> inline constexpr Heading heading<Lease>{"lease", "tasks"};
template <> inline constexpr Heading heading<CloseBatch>{"close_batch", "tasks"};
template <> inline constexpr Heading heading<Revoke>{"revoke", "tasks"};
template <> inline constexpr Heading heading<SetApart>{"set_apart", "tasks"};
template <> inline constexpr Heading heading<Distrust>{"distrust", "tasks"};
template <> inline constexpr Heading heading<JobCancelled>{"job_cancelled", "results"};
template <> inline constexpr Heading heading<JobLoaded>{"job_loaded", "results"};
template <> inline constexpr Heading heading<JobRefused>{"job_refused", "results"};
template <> inline constexpr Heading heading<LeaseDone>{"lease_done", "results"};
template <> inline constexpr Heading heading<LeaseReturned>{"lease_returned", "results"};
template <> inline constexpr Heading heading<LeaseCrashed>{"lease_crashed", "results"};
template <> inline constexpr Heading heading<Result>{"result", "results"};
template <> inline constexpr Heading heading<ResultsTaken>{"results_taken", "results"};
template <> inline constexpr Heading heading<ItemFailed>{"item_failed", "results"};
template <> inline constexpr Heading heading<DeviceRefused>{"device_refused", "results"};
template <> inline constexpr Heading heading<Notice>{"notice", "results"};
template <> inline constexpr Heading heading<FileWanted>{"file_wanted", "files"};
template <> inline constexpr Heading heading<FileChunk>{"file_chunk", "files"};

void fields(auto& f, Hello& m) {
  f("role", m.role)("instance", m.instance).name("name", m.name)("dedicated", m.dedicated)
   .name("host", m.host)("streams", m.streams).optional()("keeps", m.keeps)
   .name("version", m.version).name("person", m.person).name("kept_job", m.kept_job)
   ("sets_apart", m.sets_apart);
}
void fields(auto& f, Welcome& m) {
  f("name", m.name)("heartbeat_ms", m.heartbeat_ms)("timeout_ms", m.timeout_ms)
   .optional().name("version", m.version).name("person", m.person);
}
void fields(auto& f, Heartbeat& m) { f("load", m.load); }
void fields(auto& /*f*/, Goodbye& /*m*/) {}
void fields(auto& /*f*/, Rejoin& /*m*/) {}
void fields(auto& f, Refusal& m) { f("reason", m.reason); }
void fields(auto& f, Part& m) {
  f.blob("bytes", m.bytes)("last", m.last)("stream", m.stream)("compressed", m.compressed)
   ("abandoned", m.abandoned);
}
void fields(auto& /*f*/, PartTaken& /*m*/) {}
void fields(auto& /*f*/, StatusQuery& /*m*/) {}

void fields(auto& f, FileRef& m) {
  f.path("name", m.name).hash("hash", m.hash)("size", m.size)("executable", m.executable);
}
void fields(auto& f, OpenJob& m) {
  f("job", m.job).name("name", m.name)("audited", m.audited)("once", m.once)("retries", m.retries)
   ("accounted", m.accounted).optional()("key", m.key)("resumed", m.resumed)("batches", m.batches)
   ("outlives_submitter", m.outlives_submitter);
}
void fields(auto& f, AddVariant& m) {
  f("job", m.job)("needs", m.needs)("files", m.files)("per_core", m.per_core);
}
void fields(auto& f, Submit& m) {
  f("job", m.job)("batch", m.batch).blob("payload", m.payload)("items", m.items)
   ("largest_range", m.largest_range)("done", m.done).blobs("inputs", m.inputs);
}
void fields(auto& f, ResultsTaken& m) { f("job", m.job)("weight", m.weight); }
void fields(auto& f, JobProgress& m) { f("job", m.job)("outlook", m.outlook); }
void fields(auto& f, CloseJob& m) { f("job", m.job); }
void fields(auto& f, Distrust& m) { f("job", m.job)("worker", m.worker)("device", m.device); }
void fields(auto& f, Steer& m) { f.name("action", m.action)("name", m.name)("seconds", m.seconds); }

void fields(auto& f, Steered& m) { f("error", m.error); }
void fields(auto& f, JobCancelled& m) { f("job", m.job); }
void fields(auto& f, Pool& m) { f("device_tags", m.device_tags); }
void fields(auto& f, Result& m) {
  f("job", m.job)("batch", m.batch)("range", m.range).blob("result", m.result)("worker", m.worker)
   ("device", m.device)("seconds", m.seconds)("audit", m.audit)("twin", m.twin)
   ("failure", m.failure);
}
void fields(auto& f, ItemFailed& m) {
  f("job", m.job)("batch", m.batch)("item", m.item)("worker", m.worker)("device", m.device)
   ("cause", m.cause);
}
void fields(auto& f, DeviceRefused& m) {
  f("job", m.job)("worker", m.worker)("device", m.device)("reason", m.reason);
}
void fields(auto& f, Notice& m) { f("job", m.job)("text", m.text); }
void fields(auto& f, TimeSpan& m) {
  f("worker", m.worker)("device", m.device)("threads", m.threads)("batch", m.batch)
   ("begin", m.begin)("end", m.end)("seconds", m.seconds)("held_up", m.held_up)("left", m.left);
}
void fields(auto& f, TimeSpent& m) { f("job", m.job)("spans", m.spans)("last", m.last); }

void fields(auto& f, LoadJob& m) {
  f("job", m.job)("device", m.device)("files", m.files)("per_core", m.per_core)("once", m.once)
   ("retries", m.retries).optional()("key", m.key);
}
void fields(auto& f, OpenBatch& m) { f("job", m.job)("batch", m.batch).blob("payload", m.payload); }
void fields(auto& f, Lease& m) {
  f("job", m.job)("batch", m.batch)("lease", m.lease)("device", m.device)("range", m.range)
   .blobs("inputs", m.inputs).optional()("begin_by", m.begin_by);
}
void fields(auto& f, CloseBatch& m) { f("job", m.job)("batch", m.batch); }
void fields(auto& f, Revoke& m) { f("job", m.job)("lease", m.lease)("device", m.device); }
void fields(auto& f, SetApart& m) { f("job", m.job)("lease", m.lease)("device", m.device); }

void fields(auto& f, AddDevice& m) {
  f.name("device", m.device).name("name", m.name)("tags", m.tags)("threads", m.threads);
}
void fields(auto& f, Availability& m) {
  f("device", m.device)("threads", m.threads).name("state", m.state).name("reason", m.reason);
}
void fields(auto& f, Usage& m) {
  f("instance", m.instance)("clock", m.clock)("cpu_seconds", m.cpu_seconds)("wanted", m.wanted)
   ("cpus", m.cpus)("dedicated", m.dedicated);
}
void fields(auto& f, JobLoaded& m) { f("job", m.job)("device", m.device); }
void fields(auto& f, JobRefused& m) { f("job", m.job)("device", m.device)("reason", m.reason); }
void fields(auto& f, LeaseDone& m) {
  f("job", m.job)("lease", m.lease)("device", m.device).blob("result", m.result)
   ("seconds", m.seconds)("items_left", m.items_left)("loading_seconds", m.loading_seconds);
}
void fields(auto& f, LeaseReturned& m) { f("job", m.job)("lease", m.lease)("device", m.device); }
void fields(auto& f, LeaseCrashed& m) {
  f("job", m.job)("lease", m.lease)("device", m.device)("cause", m.cause)("item", m.item)
   .optional()("items_done", m.items_done).blob("result", m.result);
}

void fields(auto& f, KeptJobs& m) { f("keys", m.keys); }
void fields(auto& f, EndedJobs& m) { f("keys", m.keys); }
void fields(auto& f, AskClaims& m) { f("job", m.job)("key", m.key)("serial", m.serial); }
void fields(auto& f, Claim& m) {
  f("batch", m.batch)("lease", m.lease)("device", m.device)("range", m.range)
   ("has_ended", m.has_ended);
}
void fields(auto& f, Claims& m) { f("job", m.job)("serial", m.serial)("claims", m.claims); }
void fields(auto& f, Release& m) { f("job", m.job)("leases", m.leases); }
void fields(auto& f, LeaseShortened& m) {
  f("job", m.job)("lease", m.lease)("device", m.device)("range", m.range);
}
void fields(auto& f, HaltJob& m) { f("job", m.job)("terminate", m.terminate); }
void fields(auto& f, JobHalted& m) { f("job", m.job); }

void fields(auto& f, Hint& m) {
  f.name("channel", m.channel).name("key", m.key).name("value", m.value);
}
void fields(auto& f, SetHints& m) {
  f("job", m.job)("from_job_file", m.from_job_file)("hints", m.hints);
}
void fields(auto& f, HintsInForce& m) {
  f("job", m.job)("hints", m.hints)("gentle", m.gentle)("answer", m.answer);
}
void fields(auto& f, TuneRule& m) { f.name("jobs", m.jobs)("hint", m.hint); }
void fields(auto& f, Tune& m) { f("rules", m.rules); }
void fields(auto& f, HintStatus& m) {
  f("job", m.job)("name", m.name)("hint", m.hint)("source", m.source)("rule", m.rule);
}
void fields(auto& f, Tuning& m) { f("error", m.error)("rules", m.rules)("values", m.values); }

void fields(auto& f, FileWanted& m) {
  f("job", m.job).hash("hash", m.hash)("offset", m.offset)("compress", m.compress);
}
void fields(auto& f, FileChunk& m) {
  f("job", m.job).hash("hash", m.hash)("offset", m.offset).blob("bytes", m.bytes)
   ("compressed", m.compressed);
}

void fields(auto& f, HostLoad& m) {
  f("cores", m.cores)("cpus", m.cpus)("own_load", m.own_load)("foreign_load", m.foreign_load)
   ("memory_total", m.memory_total)("memory_available", m.memory_available)
   .name("address", m.address);
}
void fields(auto& f, Figure& m) { f.name("name", m.name).real("value", m.value)("error", m.error); }
void fields(auto& f, JobOutlook& m) {
  f("foreseen", m.foreseen)("fraction", m.fraction)("seconds_left", m.seconds_left)
   .name("summary", m.summary)("estimates", m.estimates);
}
void fields(auto& f, DeviceStatus& m) {
  f("id", m.id)("name", m.name)("tags", m.tags)("threads", m.threads)("state", m.state)
   ("job", m.job)("rate", m.rate)("items_done", m.items_done)("threads_lent", m.threads_lent)
   ("reason", m.reason);
}
void fields(auto& f, WorkerStatus& m) {
  f("name", m.name)("state", m.state)("dedicated", m.dedicated)("load", m.load)
   ("heartbeat_age", m.heartbeat_age)("devices", m.devices)("reason", m.reason)("rate", m.rate)
   ("machine", m.machine);
  fields(f, m.host);
  f.optional()("version", m.version);
}
void fields(auto& f, JobStatus& m) {
  f("id", m.id)("name", m.name)("state", m.state)("reason", m.reason)("seconds", m.seconds)
   ("items_done", m.items_done)("items_left", m.items_left)("devices", m.devices)("rate", m.rate)
   ("items_repeated", m.items_repeated);
  fields(f, m.outlook);
  f.optional()("person", m.person)("version", m.version)("kept_job", m.kept_job);
}
void fields(auto& f, ServiceStatus& m) {
  f("waiting", m.waiting)("running", m.running)("unfetched", m.unfetched)
   ("bytes_needed", m.bytes_needed)("bytes_allowed", m.bytes_allowed).name("version", m.version);
}
void fields(auto& f, Snapshot& m) {
  f("sequence", m.sequence)("version", m.version)("workers", m.workers)("jobs", m.jobs)
   ("events", m.events)("time", m.time).optional()("sampler", m.sampler);
}
void fields(auto& f, Event& m) {
  f("sequence", m.sequence)("event", m.event)("name", m.name)("detail", m.detail)("time", m.time);
}

void fields(auto& f, Serve& m) { fields(f, m.status); }
void fields(auto& f, Caller& m) {
  f("role", m.role)("instance", m.instance).name("person", m.person)("keeps_farm", m.keeps_farm)
   .name("version", m.version);
}
void fields(auto& f, Call& m) {
  f("call", m.call).name("action", m.action).optional().name("id", m.id).name("name", m.name)
   ("files", m.files)("chunks", m.chunks)("offset", m.offset)("caller", m.caller);
}
void fields(auto& f, KeptJob& m) {
  f.name("id", m.id).name("name", m.name).name("person", m.person).name("state", m.state)
   ("reason", m.reason)("is_mistake", m.is_mistake).name("status", m.status)
   ("submitted", m.submitted)("is_fetched", m.is_fetched);
  fields(f, m.outlook);
}
void fields(auto& f, Answer& m) {
  f("call", m.call)("error", m.error)("is_mistake", m.is_mistake)("is_unserved", m.is_unserved)
   ("jobs", m.jobs)("wanted", m.wanted).blob("bytes", m.bytes)("caller", m.caller);
}
// clang-format on

}  // namespace dicemill::wire
