#include "api/map/output_writer.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <cstring>

#include "api/map/map.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "programs/map_fields.hpp"

namespace dicemill {
namespace {

// Nothing unless it is a regular file.
std::optional<std::uint64_t> size_of_file(int descriptor) {
  struct stat status = {};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

std::uint64_t write_position(int file) {
  const bool appends = (fcntl(file, F_GETFL) & O_APPEND) != 0;
  return static_cast<std::uint64_t>(lseek(file, 0, appends ? SEEK_END : SEEK_CUR));
}

bool file_holds(int file, std::uint64_t position, std::string_view text) {
  const Descriptor readable(
      open(fmt::format("/proc/self/fd/{}", file).c_str(), O_RDONLY | O_CLOEXEC));
  std::string there(text.size(), '\0');
  return pread(readable.get(), there.data(), there.size(), static_cast<off_t>(position)) ==
             std::ssize(there) &&
         there == text;
}

bool is_same_file(int one, int other) {
  struct stat first = {};
  struct stat second = {};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

// Only if the file ends with it.
void take_back(int file, std::string_view text) {
  const std::uint64_t end = write_position(file);
  if (end < text.size() || !file_holds(file, end - text.size(), text)) return;
  const auto start = static_cast<off_t>(end - text.size());
  if (size_of_file(file) == end && ftruncate(file, start) == 0) lseek(file, start, SEEK_SET);
}

std::string errors_of(const FinishedLine& line) {
  if (line.output.failure.empty()) return line.output.err;
  return fmt::format("{}dicemill: {}\n", line.output.err, printable(line.describe_failure()));
}

// A reader that takes nothing must not keep Ctrl-C from us.
void await_reader(int descriptor, int stop) {
  std::array<pollfd, 2> sources = {{{descriptor, POLLOUT, 0}, {stop, POLLIN, 0}}};
  poll(sources.data(), sources.size(), -1);
  if (sources[0].revents == 0 && sources[1].revents != 0) throw MapEnded(MapTotals::End::stopped);
}

}  // namespace

OutputWriter::OutputWriter(Spool& spool, int stop, int out, int err)
    : spool_(spool),
      stop_(stop),
      streams_{{{out, size_of_file(out).has_value(), "standard output"},
                {err, size_of_file(err).has_value(), "standard error"}}} {}

void OutputWriter::complete_torn_lines(const Log& tell) {
  for (const std::uint64_t number : spool_.numbers(Spool::Kind::output_mark)) {
    const auto mark = mark_of(number);
    const auto line = FinishedLine::load(spool_, number);
    if (!mark || !line) continue;
    const std::string text = mark->stream == 0 ? line->output.out : errors_of(*line);
    const Stream& stream = streams_.at(mark->stream);
    if (const auto done = written(*mark, text)) {
      if (*done > 0) write_rest(number, mark->stream, text, *done);
    } else if (size_of_file(stream.descriptor).value_or(0) > 0) {
      tell(fmt::format(
          "the earlier run ended while it wrote line {}, and {} is not as it left it; all of that "
          "line is written again",
          number, stream.name));
    }
  }
}

void OutputWriter::write(const FinishedLine& line) {
  const auto mark = mark_of(line.number);
  const std::string errors = errors_of(line);
  for (std::size_t index = mark ? mark->stream : 0; index < streams_.size(); ++index) {
    const std::string& text = index == 0 ? line.output.out : errors;
    const bool is_begun = mark && mark->stream == index;
    write_rest(line.number, index, text, is_begun ? written(*mark, text).value_or(0) : 0);
  }
}

std::optional<OutputWriter::Mark> OutputWriter::mark_of(std::uint64_t line) {
  if (!spool_.has({Spool::Kind::output_mark, line})) return std::nullopt;
  Mark mark;
  read_map_fields(spool_.get({Spool::Kind::output_mark, line}), mark.stream, mark.is_file,
                  mark.position);
  return mark;
}

void OutputWriter::set_mark(std::uint64_t line, const Mark& mark) {
  if (!spool_.lasts()) return;
  spool_.put({Spool::Kind::output_mark, line},
             pack_fields(mark.stream, mark.is_file, mark.position));
}

std::optional<std::size_t> OutputWriter::written(const Mark& mark, std::string_view text) const {
  const Stream& stream = streams_.at(mark.stream);
  if (stream.is_file != (mark.is_file != 0)) return std::nullopt;
  if (!stream.is_file) return mark.position;
  const std::uint64_t end = write_position(stream.descriptor);
  if (end < mark.position) return std::nullopt;
  const std::string_view part = text.substr(0, end - mark.position);
  if (!file_holds(stream.descriptor, mark.position, part)) return std::nullopt;
  return part.size();
}

void OutputWriter::write_rest(std::uint64_t line, std::size_t index, std::string_view text,
                              std::size_t done) {
  const auto& [descriptor, is_file, name] = streams_.at(index);
  if (is_file && done == 0 && !text.empty() && spool_.lasts()) {
    set_mark(line, {index, 1, write_position(descriptor)});
  }
  while (done < text.size()) {
    if (!is_file) await_reader(descriptor, stop_);
    const std::string_view part = text.substr(done, is_file ? text.size() : PIPE_BUF);
    const ssize_t count = ::write(descriptor, part.data(), part.size());
    if (count >= 0) {
      done += static_cast<std::size_t>(count);
      if (!is_file) set_mark(line, {index, 0, done});
    } else if (errno == EPIPE) {
      spool_.erase({Spool::Kind::output_mark, line});  // the reader may have dropped any of it
      throw MapEnded(MapTotals::End::output_closed);
    } else if (errno != EAGAIN && errno != EINTR) {
      const char* cause = errno == EBADF ? "it is closed" : std::strerror(errno);
      // Our message is not to land in the middle of a line.
      if (is_file && is_same_file(descriptor, streams_[1].descriptor)) {
        take_back(descriptor, text.substr(0, done));
      }
      throw Error("cannot write line {} to {}: {}", line, name, cause);
    }
  }
}

}  // namespace dicemill
