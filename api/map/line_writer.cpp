#include "api/map/line_writer.hpp"

#include "api/map/collected.hpp"
#include "common/base/hash.hpp"

namespace dicemill {

LineWriter::LineWriter(const MapOptions& options, Spool& spool, JobLog* log)
    : options_(options),
      spool_(spool),
      log_(log),
      output_(spool, options.stop, options.job.output, options.job.errors),
      unmatched_(options),
      draft_tag_(log != nullptr
                     ? content_hash(fs::canonical(options.job.job_log).string()).substr(0, 16)
                     : std::to_string(getpid())) {
  output_.complete_torn_lines(options.tell);
}

bool LineWriter::write(const MapLine& line) {
  auto stored = FinishedLine::load(spool_, line.number);
  if (!stored) throw Error("the result of line {} is not in the spool", line.number);
  FinishedLine& finished = *stored;
  const MapOutput& output = finished.output;
  // An earlier process that had begun on the output had saved the files.
  if (!spool_.has({Spool::Kind::output_mark, line.number})) save_files(finished);
  output_.write(finished);
  if (log_ != nullptr) {
    log_->add({line.number, finished.arguments, output.failure,
               static_cast<double>(output.microseconds) / 1e6, finished.tries, finished.worker});
  }
  FinishedLine::erase(spool_, line.number);
  if (output.failure.empty()) unmatched_.check(line, output.files);
  return output.failure.empty();
}

void LineWriter::save_files(FinishedLine& finished) {
  MapOutput& output = finished.output;
  bool any_refused = false;
  for (const CollectedFile& file : output.files) {
    try {
      save_collected(file, finished.number, finished.globs, draft_tag_, options_.tell);
    } catch (const DiskError& error) {
      throw Error("cannot save {} of line {}: {}", file.name, finished.number, error.what());
    } catch (const std::runtime_error& error) {
      if (!output.failure.empty()) output.failure += ", and ";
      output.failure += fmt::format("cannot save {}: {}", file.name, error.what());
      any_refused = true;
    }
  }
  if (!any_refused) return;
  output.files.clear();
  finished.store(spool_, true);
}

}  // namespace dicemill
