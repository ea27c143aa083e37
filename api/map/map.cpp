#include "api/map/map.hpp"

#include <csignal>

#include "api/map/line_writer.hpp"
#include "api/map/map_farm.hpp"
#include "api/map/window.hpp"
#include "common/base/error.hpp"
#include "common/base/os/signals.hpp"
#include "common/protocol/transport/waiting.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t lines_in_batch = 1024;
constexpr std::size_t bytes_in_batch = 1U << 20U;
// Lines that trickle in gather for this long for each open batch, which keeps batches few.
constexpr auto gathering_per_batch = 1ms;
// A command has 5 s between SIGTERM and SIGKILL.
constexpr auto longest_wind_down = 8s;

bool resumes(const MapJob& job) { return job.resume || job.resume_failed; }

void check_map(const MapJob& job) {
  if (job.command.empty() || job.command.front().empty()) {
    throw InputError("no command is given; write it after --, as in `dicemill map -- gzip {{}}`");
  }
  if (resumes(job) && job.job_log.empty()) {
    throw InputError("--resume{} needs the run's --joblog FILE",
                     job.resume_failed ? "-failed" : "");
  }
  if (job.timeout_seconds && !(*job.timeout_seconds > 0))
    throw InputError("--timeout must be above 0; drop it for no limit");
  for (const std::string& glob : job.collect) {
    const fs::path path = glob;
    if (glob.empty() || path.is_absolute() || std::count(path.begin(), path.end(), "..") > 0) {
      throw InputError("--collect '{}' must name files inside the job's folder, such as 'out/*'",
                       glob);
    }
  }
  for (const std::string& tag : job.needs) {
    if (tag.empty() || tag.size() > wire::longest_name)
      throw InputError("--needs takes a tag of 1 to {} bytes", wire::longest_name);
  }
}

std::optional<JobLog> open_job_log(const MapOptions& options) {
  if (options.job.job_log.empty()) return std::nullopt;
  return std::make_optional<JobLog>(options.job.job_log, resumes(options.job));
}

std::unique_ptr<Spool> open_spool(const MapOptions& options, const std::optional<JobLog>& log) {
  if (!log) return std::make_unique<Spool>();
  auto spool = std::make_unique<Spool>(fs::canonical(options.job.job_log).string() + ".spool");
  if (log->is_new()) spool->clear();  // to remove the log is to start over
  if (!resumes(options.job) && !spool->numbers(Spool::Kind::result).empty())
    log->refuse_to_overwrite();
  return spool;
}

void check_is_text(const MapLine& line) {
  if (line.text.find('\0') != std::string::npos || line.text.starts_with("\xff\xfe") ||
      line.text.starts_with("\xfe\xff")) {
    throw InputError(
        "line {} of the input holds a zero byte or is UTF-16, which no argument can be; give "
        "plain text such as UTF-8, with a newline after each item",
        line.number);
  }
}

class Mapper {
 public:
  Mapper(FarmAccess& access, const MapOptions& options)
      : options_(options),
        log_(open_job_log(options)),
        spool_(open_spool(options, log_)),
        writer_(options, *spool_, log_ ? &*log_ : nullptr),
        farm_(access, options, *spool_) {}

  MapTotals run() {
    try {
      run_lines();
    } catch (const MapEnded& ended) {
      totals_.end = ended.end;
      wind_down();
    } catch (const InputError&) {
      wind_down();
      throw;
    } catch (const Error& error) {
      wind_down();
      if (!log_ || (totals_.lines == 0 && spool_->empty())) throw;
      throw Error("{}; once that is put right, --resume goes on from here", error.what());
    }
    if (totals_.end != MapTotals::End::output_closed) writer_.tell_totals();
    if (totals_.end == MapTotals::End::complete && bad_input_) std::rethrow_exception(bad_input_);
    return totals_;
  }

 private:
  void run_lines() {
    while (is_halting_ ? !farm_.is_halted() : !is_complete()) take_turn();
    farm_.forget();
    if (!input_is_over_) totals_.end = MapTotals::End::halted;
    // After a halt, some lines may have ended behind one that never began.
    while (!window_.empty()) {
      totals_.end = MapTotals::End::halted;
      window_.pop_front();
      write_finished();
    }
  }

  [[nodiscard]] bool is_complete() const { return input_is_over_ && window_.empty(); }

  void take_turn() {
    if (is_readable(options_.stop)) throw MapEnded(MapTotals::End::stopped);
    farm_.tell_progress(totals_, input_is_over_ && window_.unsent().empty());
    const TimePoint due = last_batch_ + gathering_per_batch * farm_.open_batches();
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
    const bool awaits_input = wants_input() && pause <= 0ms && !read_input();
    if (!farm_.is_started() && may_start()) start();
    submit_unsent();
    if (!wants_input()) {
      if (is_halting_ || !is_complete()) hear(farm_.wait(100ms, options_.stop));
    } else if (awaits_input) {
      hear(farm_.wait(50ms, options_.job.input));
    } else {
      hear(farm_.wait(std::max(pause, 0ms), options_.stop));
    }
    if (farm_.is_started()) write_finished();
  }

  [[nodiscard]] bool wants_input() const {
    return !input_is_over_ && !is_halting_ &&
           (window_.has_room() || reader_.lines() < farm_.last_earlier_line());
  }

  // Nothing runs until the input is known to fit what earlier runs did.
  [[nodiscard]] bool may_start() const {
    return !wants_input() ||
           reader_.lines() >= std::max(log_ ? log_->last_line() : 0, farm_.last_earlier_line());
  }

  void start() {
    farm_.start([this](const std::string& input, std::uint64_t tries) {
      const std::uint64_t number = unpack_command(input).line_number;
      if (!window_.unsent().contains(number)) return false;
      LineWindow::Entry& entry = window_.at(number);
      // The try that the log has is over, though its batch may not be.
      if (tries < entry.logged_tries || options_.command.input(entry.line) != input) return false;
      entry.tries = tries - entry.logged_tries;
      window_.mark_sent(number);
      return true;
    });
    write_finished();
  }

  // False if it has to wait for more.
  bool read_input() {
    for (std::size_t turn = 0; turn < lines_in_batch && wants_input(); ++turn) {
      if (auto line = next_line()) {
        admit(std::move(*line));
      } else if (!input_is_over_) {
        return false;
      } else if (log_ && !bad_input_) {
        log_->check_ends_by(reader_.lines());
      }
    }
    return true;
  }

  // Nothing if there is none now, or none any more.
  std::optional<MapLine> next_line() {
    try {
      auto line = reader_.next();
      for (; !line && !reader_.at_end() && is_readable(options_.job.input); line = reader_.next()) {
        reader_.read_more();
      }
      if (line) check_is_text(*line);
      input_is_over_ = !line && reader_.at_end();
      return line;
    } catch (const InputError&) {
      if (!farm_.is_started() && !may_start()) throw;
      bad_input_ = std::current_exception();
      input_is_over_ = true;
      return std::nullopt;
    }
  }

  // Puts the line in the window, unless an earlier run has dealt with it.
  void admit(MapLine line) {
    LineWindow::Entry entry{.bytes = options_.command.input(line).size()};
    if (log_) {
      const auto arguments = options_.command.arguments(line);
      const auto past = log_->look_up(line.number, arguments);
      const auto kept = FinishedLine::load(*spool_, line.number);
      entry.logged_tries = past ? past->tries : 0;
      // The log has this very result if a kill came before it was erased.
      entry.is_finished = kept && kept->arguments == arguments && kept->tries > entry.logged_tries;
      if (kept && !entry.is_finished) FinishedLine::erase(*spool_, line.number);
      if (past && !entry.is_finished && !(past->failed && options_.job.resume_failed)) {
        count(!past->failed);
        return;
      }
    }
    entry.line = std::move(line);
    window_.add(std::move(entry));
    last_batch_ = Clock::now();
  }

  void submit_unsent() {
    while (farm_.is_started() && !is_halting_ && !window_.unsent().empty() &&
           farm_.lines_wanted() > 0) {
      const std::uint64_t most = std::min<std::uint64_t>(lines_in_batch, farm_.lines_wanted());
      MapBatch batch;
      for (std::size_t bytes = 0;
           !window_.unsent().empty() && batch.inputs.size() < most && bytes < bytes_in_batch;) {
        const LineWindow::Entry& entry = window_.at(*window_.unsent().begin());
        add_to(batch, entry);
        bytes += entry.bytes;
        window_.mark_sent(entry.line.number);
      }
      farm_.record(batch);
      farm_.submit(std::move(batch));
    }
  }

  void add_to(MapBatch& batch, const LineWindow::Entry& entry) const {
    batch.inputs.push_back(options_.command.input(entry.line));
    batch.tries.push_back(entry.logged_tries + entry.tries);
  }

  // A later process can get all of these answers from the farm again, but not some of them.
  void hear(std::vector<MapFarm::Answer> answers) {
    MapBatch again{.is_retry = true};
    spool_->atomically([&] {
      for (MapFarm::Answer& answer : answers) store_or_retry(std::move(answer), again);
      if (!again.inputs.empty()) farm_.record(again);
    });
    if (!is_halting_ && options_.job.halt_after > 0 && new_failures_ >= options_.job.halt_after) {
      is_halting_ = true;
      farm_.halt(Halt::finish);
    }
    if (!is_halting_ && !again.inputs.empty()) farm_.submit(std::move(again));
  }

  void store_or_retry(MapFarm::Answer answer, MapBatch& again) {
    LineWindow::Entry& entry = window_.at(answer.line);
    const FinishedLine finished{answer.line,
                                options_.command.arguments(entry.line),
                                options_.command.globs(entry.line),
                                entry.logged_tries + ++entry.tries,
                                std::move(answer.worker),
                                std::move(answer.output)};
    const bool failed = !finished.output.failure.empty();
    if (failed && entry.tries <= options_.job.retries) {
      options_.tell(finished.describe_failure() + (is_halting_ ? "" : "; trying again"));
      add_to(again, entry);
      return;
    }
    finished.store(*spool_, &entry == &window_.front());
    entry.is_finished = true;
    if (failed) ++new_failures_;
  }

  void write_finished() {
    while (!window_.empty() && window_.front().is_finished) {
      count(writer_.write(window_.front().line));
      window_.pop_front();
    }
  }

  void count(bool succeeded) {
    ++totals_.lines;
    if (!succeeded) ++totals_.failed;
  }

  // Ends the running commands, gives them time to clean up, and keeps what had ended.
  void wind_down() {
    if (!farm_.is_started()) return;
    is_halting_ = true;
    try {
      farm_.halt(Halt::terminate);
      const TimePoint end = Clock::now() + longest_wind_down;
      while (!farm_.is_halted() && Clock::now() < end && !options_.job.abandon.stop_requested()) {
        keep_if_possible(farm_.wait(50ms, -1));
      }
      if (farm_.is_halted()) farm_.forget();
    } catch (const Error&) {
      // The user is to hear of what ended the run, not of what follows from that.
    }
  }

  void keep_if_possible(std::vector<MapFarm::Answer> answers) {
    try {
      if (log_) hear(std::move(answers));
    } catch (const Error&) {
      // The disk is full, and a resumed run has to repeat these lines.
    }
  }

  const MapOptions& options_;
  LineReader reader_{options_.job.input, "the input"};
  std::optional<JobLog> log_;
  std::unique_ptr<Spool> spool_;
  LineWriter writer_;
  MapFarm farm_;
  LineWindow window_;
  MapTotals totals_;
  /// Those that have come from the farm in this run.
  std::uint64_t new_failures_ = 0;
  TimePoint last_batch_;
  bool input_is_over_ = false;
  bool is_halting_ = false;
  std::exception_ptr bad_input_;
};

}  // namespace

MapTotals run_map(FarmAccess& access, const MapJob& job) {
  check_map(job);
  const Wakeup stop;
  const std::stop_callback on_stop(job.stop, [&stop] { stop.set(); });
  MapOptions options{job, CommandTemplate(job.command, job.collect, job.colsep),
                     access.token.has_value(), access.tell, stop.descriptor()};
  if (job.name.empty()) {
    const std::string program = fs::path(job.command.front()).filename();
    options.job.name = program.empty() || options.command.program_varies() ? "map" : program;
  }
  const WriteSignalBlock block;
  return Mapper(access, options).run();
}

}  // namespace dicemill
