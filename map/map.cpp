#include "map/map.hpp"

#include <poll.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/error.hpp"
#include "map/collected.hpp"
#include "map/job_log.hpp"
#include "map/map_farm.hpp"
#include "map/window.hpp"
#include "programs/program.hpp"
#include "protocol/waiting.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t lines_in_batch = 1024;
constexpr std::size_t bytes_in_batch = 1U << 20U;
// Lines that trickle in gather for this long for each open batch, which keeps batches few.
constexpr auto gathering_per_batch = 1ms;

/// Unwinds a run that ends early.
struct MapEnded : std::exception {
  explicit MapEnded(MapTotals::End how) : end(how) {}
  MapTotals::End end;
};

// A reader that takes nothing must not keep Ctrl-C from us.
void pass_on(int descriptor, std::string_view text, int stop) {
  while (!text.empty()) {
    std::array<pollfd, 2> sources = {{{descriptor, POLLOUT, 0}, {stop, POLLIN, 0}}};
    poll(sources.data(), sources.size(), -1);
    if (sources[0].revents == 0 && sources[1].revents != 0) throw MapEnded(MapTotals::End::stopped);
    const ssize_t count =
        write(descriptor, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
    if (count >= 0) {
      text.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EPIPE) {
      throw MapEnded(MapTotals::End::output_closed);
    } else if (errno != EAGAIN && errno != EINTR) {
      throw_errno("write the commands' output");
    }
  }
}

std::optional<JobLog> open_job_log(const MapOptions& options) {
  if (options.job_log.empty()) return std::nullopt;
  return std::make_optional<JobLog>(options.job_log, options.resumes);
}

class Mapper {
 public:
  explicit Mapper(const MapOptions& options)
      : options_(options), log_(open_job_log(options)), farm_(options) {}

  MapTotals run() {
    try {
      while (!input_is_over_ || !window_.empty()) take_turn();
    } catch (const MapEnded& ended) {
      totals_.end = ended.end;
      return totals_;
    }
    if (bad_input_) std::rethrow_exception(bad_input_);
    return totals_;
  }

 private:
  void take_turn() {
    if (is_readable(options_.stop)) throw MapEnded(MapTotals::End::stopped);
    farm_.tell_progress(totals_, input_is_over_);
    const bool wants_input = !input_is_over_ && window_.has_room();
    const TimePoint due = last_batch_ + gathering_per_batch * farm_.open_batches();
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
    if (!wants_input) return hear(farm_.wait(100ms, options_.stop));
    if (pause > 0ms) return hear(farm_.wait(pause, options_.stop));
    const bool waits = !submit_input();
    hear(farm_.wait(waits ? 50ms : 0ms, waits ? STDIN_FILENO : -1));
  }

  // False if it has to wait for more.
  bool submit_input() {
    std::vector<MapLine> lines;
    bool has_more = true;
    try {
      std::size_t bytes = 0;
      for (std::size_t turn = 0; turn < lines_in_batch && bytes < bytes_in_batch; ++turn) {
        if (auto line = reader_.next()) {
          bytes += line->text.size();
          if (is_new(*line)) lines.push_back(std::move(*line));
        } else if (reader_.at_end()) {
          input_is_over_ = true;
          if (log_) log_->check_no_more();
          break;
        } else if (has_more = is_readable(STDIN_FILENO); has_more) {
          reader_.read_more();
        } else {
          break;
        }
      }
    } catch (const InputError&) {
      bad_input_ = std::current_exception();
      input_is_over_ = true;
    }
    farm_.submit(lines);
    if (!lines.empty()) last_batch_ = Clock::now();
    for (MapLine& line : lines) window_.add(std::move(line));
    return has_more;
  }

  bool is_new(const MapLine& line) {
    if (line.text.find('\0') != std::string::npos || line.text.starts_with("\xff\xfe") ||
        line.text.starts_with("\xfe\xff")) {
      throw InputError(
          "line {} of the input holds a zero byte or is UTF-16, which no argument can be; give "
          "plain text such as UTF-8, with a newline after each item",
          line.number);
    }
    const JobLog::Past past =
        log_ ? log_->look_up(line.number, command_for(options_.order.command, line))
             : JobLog::Past::not_run;
    if (past != JobLog::Past::not_run) ++totals_.lines;
    if (past == JobLog::Past::failed && ++totals_.failed == 1) {
      options_.tell(fmt::format(
          "line {} failed in an earlier run; no line in the job log runs again", line.number));
    }
    return past == JobLog::Past::not_run;
  }

  void hear(const std::vector<MapFarm::Answer>& answers) {
    std::vector<MapLine> again;
    for (const auto& [number, output, worker] : answers) {
      if (window_.count_try(number) <= options_.retries && !output.failure.empty()) {
        again.push_back(window_.line(number));
        options_.tell(describe_failure(again.back(), worker, output.failure) + "; trying again");
      } else {
        window_.finish(number, output, worker);
      }
    }
    farm_.submit_again(again);
    while (auto finished = window_.take()) write_out(*finished);
  }

  void write_out(LineWindow::Finished& finished) {
    auto& [line, output, tries, worker] = finished;
    for (const CollectedFile& file : output.files) {
      try {
        save_collected(file, line, options_.order.collect, options_.tell);
      } catch (const std::runtime_error& error) {
        if (!output.failure.empty()) output.failure += ", and ";
        output.failure += fmt::format("cannot save {}: {}", file.name, error.what());
      }
    }
    pass_on(STDOUT_FILENO, output.out, options_.stop);
    pass_on(STDERR_FILENO, output.err, options_.stop);
    ++totals_.lines;
    if (!output.failure.empty()) {
      ++totals_.failed;
      options_.tell(describe_failure(line, worker, output.failure));
    }
    if (!log_) return;
    log_->add({line.number, command_for(options_.order.command, line), output.failure,
               static_cast<double>(output.microseconds) / 1e6, tries, worker});
  }

  [[nodiscard]] std::string describe_failure(const MapLine& line, const std::string& worker,
                                             const std::string& failure) const {
    return fmt::format("line {} failed on {}: `{}`: {}", line.number, worker,
                       command_text(command_for(options_.order.command, line)), failure);
  }

  const MapOptions& options_;
  LineReader reader_{STDIN_FILENO, "the input"};
  std::optional<JobLog> log_;
  MapFarm farm_;
  LineWindow window_;
  MapTotals totals_;
  TimePoint last_batch_;
  bool input_is_over_ = false;
  std::exception_ptr bad_input_;
};

}  // namespace

MapTotals run_map(const MapOptions& options) { return Mapper(options).run(); }

}  // namespace dicemill
