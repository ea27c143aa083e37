#pragma once

#include "api/map/job_log.hpp"
#include "api/map/output_writer.hpp"
#include "api/map/unmatched_globs.hpp"

namespace dicemill {

/// Takes a finished line out of the spool: saves its files, passes on its output, logs it, and only
/// then erases it. A later process can repeat these steps, wherever this one was killed.
class LineWriter {
 public:
  /// Completes the output that an earlier process left torn. `log` may be null.
  LineWriter(const MapOptions& options, Spool& spool, JobLog* log);

  /// Returns whether the line succeeded.
  bool write(const MapLine& line);
  void tell_totals() const { unmatched_.tell_totals(); }

 private:
  void save_files(FinishedLine& finished);

  const MapOptions& options_;
  Spool& spool_;
  JobLog* log_;
  OutputWriter output_;
  UnmatchedGlobs unmatched_;
  /// The same for a resumed run, which so replaces the draft of a file that a kill left behind.
  std::string draft_tag_;
};

}  // namespace dicemill
