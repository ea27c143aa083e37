#include "common/client/client.hpp"

#include <sodium.h>

#include <cmath>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "common/base/os/signals.hpp"
#include "common/client/event_queue.hpp"
#include "common/client/shipping.hpp"
#include "common/client/task_batcher.hpp"
#include "common/protocol/hints.hpp"
#include "common/protocol/transport/broker_link.hpp"
#include "common/protocol/transport/file_transfer.hpp"

namespace dicemill {
namespace {

constexpr auto spin_before_sleep = std::chrono::microseconds(200);
constexpr auto time_between_progress = std::chrono::milliseconds(500);

void check_batch_size(std::string_view payload, std::span<const std::string> inputs) {
  std::size_t bytes = payload.size();
  for (const std::string& input : inputs) bytes += input.size();
  if (bytes > wire::largest_blob) {
    throw Error("a batch is larger than the limit of {} MiB", wire::largest_blob >> 20U);
  }
  if (inputs.size() > wire::most_inputs) {
    throw Error("a batch has more than the limit of {} inputs", wire::most_inputs);
  }
}

}  // namespace

wire::JobOutlook fit_for_the_wire(wire::JobOutlook outlook) {
  outlook.foreseen &= std::isfinite(outlook.fraction + outlook.seconds_left);
  outlook.fraction = outlook.foreseen ? std::clamp(outlook.fraction, 0.0, 1.0) : 0;
  outlook.seconds_left = outlook.foreseen ? std::max(outlook.seconds_left, 0.0) : 0;
  outlook.summary = outlook.summary.substr(0, wire::longest_name);
  std::erase_if(outlook.estimates, [](const wire::Figure& figure) {
    return !std::isfinite(figure.value + figure.error) || figure.error < 0;
  });
  outlook.estimates.resize(std::min(outlook.estimates.size(), wire::JobOutlook::most_estimates));
  for (wire::Figure& figure : outlook.estimates)
    figure.name = figure.name.substr(0, wire::longest_name);
  return outlook;
}

// The caller's own thread serves the sockets while it is in `next`, which keeps round trips short.
// Between calls a background thread does, so that heartbeats go on.
class Client::Connection {
 public:
  explicit Connection(const Token& token)
      : token_(token), link_(network_, token, {.role = Role::submit}) {
    require_role(token, Role::submit);
    link_.join();
    // That broker would give our jobs to workers of its own version, which refuse them.
    if (link_.welcome().version == first_release) {
      events_.push(Notice{"warning: " + describe_version_gap("the broker", first_release,
                                                             "this submitter", DICEMILL_VERSION)});
    }
    const SignalBlock block;
    background_ = std::thread([this] { keep_alive(); });
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    background_needed_.notify_one();
    background_.join();
  }

  JobId open_job(const std::string& name, const JobRules& rules) {
    const std::lock_guard lock(mutex_);
    wire::OpenJob opening{.job = ++last_id_,
                          .name = name.substr(0, wire::longest_name),
                          .audited = rules.audited,
                          .once = rules.once,
                          .retries = rules.retries,
                          .accounted = rules.accounted,
                          .key = rules.key,
                          .resumed = !rules.earlier_batches.empty(),
                          .batches = rules.earlier_batches,
                          .outlives_submitter = rules.key != 0};
    if (rules.once && rules.key == 0) randombytes_buf(&opening.key, sizeof opening.key);
    if (rules.accounted) accounts_opened_[opening.job] = Clock::now();
    jobs_.open(opening);
    link_.send(opening);
    return opening.job;
  }

  /// For what is said again in each session.
  void state(const auto& statement) {
    const std::lock_guard lock(mutex_);
    if (!jobs_.is_open(statement.job)) return;
    jobs_.add(statement);
    link_.send(statement);
  }

  void add_variant(const wire::AddVariant& variant, std::map<std::string, fs::path> paths) {
    const std::lock_guard lock(mutex_);
    if (!jobs_.is_open(variant.job)) return;  // it has failed, which `next` is about to say
    jobs_.add(variant, std::move(paths));
    link_.send(variant);
  }

  BatchId submit(wire::Submit batch) {
    const std::lock_guard lock(mutex_);
    send_gathered();
    if (batch.batch == 0) batch.batch = ++last_id_;
    const BatchId id = batch.batch;
    send_batch(std::move(batch));
    return id;
  }

  BatchId gather(JobId job, std::span<const std::string> inputs) {
    const std::lock_guard lock(mutex_);
    if (batcher_ && batcher_->batch().job != job) send_gathered();
    const TimePoint now = Clock::now();
    if (!batcher_) batcher_.emplace(job, ++last_id_, gauge_.queueing(), now);
    const BatchId id = batcher_->batch().batch;
    for (const std::string& input : inputs) batcher_->add(input);
    send_gathered_if_due(now);
    if (batcher_) {
      last_held_ = now;
      if (!std::exchange(background_is_alert_, true)) background_needed_.notify_one();
    }
    return id;
  }

  void tell(const wire::JobProgress& progress) {
    const std::lock_guard lock(mutex_);
    link_.send(progress);
  }

  void close_job(JobId job) {
    const std::lock_guard lock(mutex_);
    jobs_.close(job);
    link_.send(wire::CloseJob{job});
    events_.drop_job(job);
  }

  void cancel_batch(JobId job, BatchId batch) {
    const std::lock_guard lock(mutex_);
    send_gathered();
    if (jobs_.close_batch(job, batch)) link_.send(wire::CloseBatch{job, batch});
    events_.drop_batch(job, batch);
    send_credit();
  }

  std::vector<wire::WorkerStatus> workers(TimePoint deadline) {
    const std::lock_guard lock(mutex_);
    workers_.reset();
    link_.send(wire::StatusQuery{});
    for (serve(); !workers_ && link_.joined() && Clock::now() < deadline; serve()) {
      wait(deadline, -1);
    }
    return workers_.value_or(std::vector<wire::WorkerStatus>{});
  }

  std::vector<TimeReport> take_time_reports(TimePoint deadline) {
    const std::lock_guard lock(mutex_);
    const auto is_due = [&] {
      return std::any_of(accounts_opened_.begin(), accounts_opened_.end(),
                         [&](const auto& entry) { return !jobs_.is_open(entry.first); });
    };
    try {
      while (!failure_ && is_due() && link_.joined() && Clock::now() < deadline) {
        serve();
        if (is_due()) wait(deadline, -1);
      }
    } catch (const std::exception&) {
      // `serve` has kept it for `next`.
    }
    return std::exchange(time_reports_, {});
  }

  std::optional<FarmEvent> next(TimePoint deadline, int wake) {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    events_.release_last();
    send_credit();
    while (!is_readable(wake)) {
      serve();
      if (!events_.empty()) {
        FarmEvent event = events_.pop();
        send_credit();
        return event;
      }
      if (Clock::now() >= deadline) break;
      wait(deadline, wake);
    }
    return std::nullopt;
  }

 private:
  void send_batch(wire::Submit batch) {
    if (!jobs_.is_open(batch.job)) return;
    gauge_.sent(batch.batch, Clock::now());
    wire::Message message = std::move(batch);
    link_.send(message);
    jobs_.add(std::get<wire::Submit>(std::move(message)));
    if (link_.is_sending()) background_needed_.notify_one();
  }

  void send_gathered() {
    if (auto gathered = std::exchange(batcher_, {})) send_batch(std::move(*gathered).finish());
  }

  void send_gathered_if_due(TimePoint now) {
    if (!batcher_) return;
    const JobId job = batcher_->batch().job;
    if (!jobs_.is_open(job) || jobs_.is_urgent(job) ||
        batcher_->is_due(jobs_.items_out(job), now)) {
      send_gathered();
    }
  }

  [[nodiscard]] TimePoint next_duty() const {
    return std::min(link_.deadline(), batcher_ ? batcher_->deadline() : TimePoint::max());
  }

  void wait(TimePoint deadline, int wake) {
    Waiting waiting;
    waiting.on_readable(wake);
    link_.add_to(waiting);
    waiting.until(std::min(deadline, next_duty()));
    if (jobs_.awaits_quick_results()) waiting.spin_for(spin_before_sleep);
    waiting.wait();
  }

  void keep_alive() {
    using namespace std::chrono_literals;
    std::unique_lock lock(mutex_);
    while (!closing_ && !failure_) {
      const TimePoint now = Clock::now();
      background_is_alert_ = link_.is_busy() || now - std::max(last_chunk_, last_held_) < 100ms;
      const Duration rest = background_is_alert_ ? TaskBatcher::least_patience : 100ms;
      background_needed_.wait_until(lock, std::min(next_duty(), now + rest));
      try {
        if (!closing_ && !failure_) serve();
      } catch (const std::exception&) {
        // `serve` has kept it for `next`.
      }
    }
  }

  void serve() {
    try {
      while (auto event = link_.next()) {
        if (auto* message = std::get_if<wire::Message>(&*event)) {
          handle(std::move(*message));
        } else {
          events_.push(Notice{std::get<BrokerLink::Trouble>(*event).text + "; trying again"});
          files_.reset();
        }
      }
      send_credit();
      send_gathered_if_due(Clock::now());
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      throw;
    }
  }

  void handle(wire::Message message) {
    if (auto* result = std::get_if<wire::Result>(&message)) {
      take_result(std::move(*result));
    } else if (const auto* failed = std::get_if<wire::ItemFailed>(&message)) {
      if (!jobs_.is_open(failed->job)) return;
      jobs_.close(failed->job);
      events_.push(ItemFailed{failed->job, failed->batch, failed->item, failed->worker,
                              failed->device, failed->cause});
    } else if (const auto* cancelled = std::get_if<wire::JobCancelled>(&message)) {
      if (!jobs_.is_open(cancelled->job)) return;
      jobs_.close(cancelled->job);
      events_.push(JobCancelled{cancelled->job});
    } else if (const auto* halted = std::get_if<wire::JobHalted>(&message)) {
      if (jobs_.is_open(halted->job)) events_.push(JobHalted{halted->job});
    } else if (auto* snapshot = std::get_if<wire::Snapshot>(&message)) {
      std::erase_if(snapshot->workers, [](const wire::WorkerStatus& worker) {
        return !is_same_series(worker.version, DICEMILL_VERSION);
      });
      workers_ = std::move(snapshot->workers);
    } else if (const auto* refusal = std::get_if<wire::DeviceRefused>(&message)) {
      if (!jobs_.is_open(refusal->job)) return;
      events_.push(DeviceRefused{refusal->job, refusal->worker, refusal->device, refusal->reason});
    } else if (auto* spent = std::get_if<wire::TimeSpent>(&message)) {
      take_time_report(std::move(*spent));
    } else if (const auto* pool = std::get_if<wire::Pool>(&message)) {
      events_.push(PoolChanged{pool->device_tags});
    } else if (const auto* notice = std::get_if<wire::Notice>(&message)) {
      events_.push(Notice{notice->text});
    } else if (const auto* news = std::get_if<wire::HintsInForce>(&message)) {
      if (const auto credit = jobs_.follow(*news)) link_.send(*credit);
    } else if (const auto* wanted = std::get_if<wire::FileWanted>(&message)) {
      send_chunk(*wanted);
    } else if (std::holds_alternative<wire::Welcome>(message)) {
      events_.begin_session({"connected to the broker again"});
      for (const auto& statement : jobs_.restate()) link_.send(statement);
      std::erase_if(accounts_opened_,
                    [&](const auto& entry) { return !jobs_.is_open(entry.first); });
      for (auto& [job, opened] : accounts_opened_) opened = Clock::now();
    }
  }

  void take_result(wire::Result result) {
    gauge_.answered(result, Clock::now());
    const bool counts = jobs_.accept(result);
    if (!counts && !jobs_.is_audited(result.job))
      return events_.add_credit(result.job, wire::weight(result.result));
    RangeResult range{result.job,     result.batch,
                      result.range,   std::move(result.result),
                      result.worker,  result.device,
                      result.seconds, result.audit,
                      result.twin,    std::move(result.failure)};
    if (counts) {
      events_.push(std::move(range));
    } else {
      events_.push(RepeatedResult{result.job, std::move(range)});
    }
  }

  void take_time_report(wire::TimeSpent spent) {
    const auto account = accounts_opened_.find(spent.job);
    if (account == accounts_opened_.end()) return;
    const TimePoint opened = account->second;
    if (spent.last) accounts_opened_.erase(account);
    time_reports_.push_back({opened, std::move(spent)});
  }

  void send_chunk(const wire::FileWanted& wanted) {
    const auto path = jobs_.find_file(wanted);
    if (!path) return;
    if (!files_) files_.emplace(network_, token_, Port::files);
    files_->send(wire::encode(read_chunk(*path, wanted)));
    last_chunk_ = Clock::now();
  }

  void send_credit() {
    for (const wire::ResultsTaken& credit : events_.take_credit()) link_.send(credit);
  }

  Token token_;
  Network network_;
  BrokerLink link_;
  std::optional<Dialer> files_;
  TimePoint last_chunk_;
  OpenJobs jobs_;
  std::optional<TaskBatcher> batcher_;
  QueueGauge gauge_;
  TimePoint last_held_;
  EventQueue events_{jobs_};
  std::optional<std::vector<wire::WorkerStatus>> workers_;
  /// Of the accounted jobs whose last sheet has yet to come.
  std::map<JobId, TimePoint> accounts_opened_;
  std::vector<TimeReport> time_reports_;
  std::uint64_t last_id_ = 0;
  std::exception_ptr failure_;

  std::mutex mutex_;
  std::condition_variable background_needed_;
  /// It will look again in time for whatever is gathered now, and need not be woken.
  bool background_is_alert_ = false;
  bool closing_ = false;
  std::thread background_;
};

Client::Client(const Token& token) : connection_(std::make_unique<Connection>(token)) {}

Client::~Client() = default;

JobId Client::open_job(const std::string& name, const JobRules& rules) {
  return connection_->open_job(name, rules);
}

void Client::hint(JobId job, const Channels& channels, HintSource source) {
  const Channels checked = read_hints(list_hints(channels));
  connection_->state(wire::SetHints{job, source == HintSource::job_file, list_hints(checked)});
}

void Client::add_variant(JobId job, const LocalVariant& variant) {
  wire::AddVariant described{job, variant.needs, {}, variant.per_core};
  std::map<std::string, fs::path> paths;
  for (const auto& [name, path] : variant.files) {
    if (!wire::is_safe_name(name)) {
      throw InputError("a job's file needs a relative name that stays in its folder, not '{}'",
                       name);
    }
    described.files.push_back(describe_shipped_file(name, path));
    paths[described.files.back().hash] = fs::absolute(path);
  }
  connection_->add_variant(described, std::move(paths));
}

BatchId Client::submit(JobId job, BatchRequest batch) {
  check_batch_size(batch.payload, batch.inputs);
  RangeSet done;
  for (const Range range : batch.done) done.add(range);
  return connection_->submit({job, batch.number, std::move(batch.payload), batch.items,
                              batch.largest_range, done.ranges(), std::move(batch.inputs)});
}

BatchId Client::gather(JobId job, std::span<const std::string> inputs) {
  check_batch_size("", inputs);
  return connection_->gather(job, inputs);
}

void Client::tell_progress(JobId job, const std::function<wire::JobOutlook()>& describe) {
  const TimePoint now = Clock::now();
  if (now < next_progress_) return;
  next_progress_ = now + time_between_progress;
  connection_->tell({job, fit_for_the_wire(describe())});
}

void Client::halt(JobId job, Halt how) {
  connection_->state(wire::HaltJob{job, how == Halt::terminate});
}

void Client::close_job(JobId job) { connection_->close_job(job); }

void Client::distrust(JobId job, const std::string& worker, const std::string& device) {
  connection_->state(wire::Distrust{job, worker, device});
}

void Client::cancel_batch(JobId job, BatchId batch) { connection_->cancel_batch(job, batch); }

std::vector<wire::WorkerStatus> Client::workers() {
  return connection_->workers(Clock::now() + std::chrono::seconds(5));
}

std::vector<TimeReport> Client::take_time_reports(std::chrono::milliseconds patience) {
  return connection_->take_time_reports(Clock::now() + patience);
}

std::optional<FarmEvent> Client::next(std::chrono::milliseconds timeout, int wake) {
  constexpr std::chrono::milliseconds longest = std::chrono::years(100);  // more would overflow
  return connection_->next(Clock::now() + std::min(timeout, longest), wake);
}

}  // namespace dicemill
