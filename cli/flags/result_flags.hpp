#pragma once

#include "cli/flags/flags.hpp"
#include "cli/output/progress_line.hpp"
#include "dicemill/result.hpp"

namespace dicemill {

/// `--json`, `--csv`, `--differences` and `--histograms`. Cheap to copy.
class ResultFlags {
 public:
  explicit ResultFlags(Flags& flags);

  /// Throws an InputError if they contradict. Call it before the work.
  void check() const;
  /// Prints the result and its warnings, and returns the exit status.
  [[nodiscard]] int show(const JobResult& all, ProgressLine& line) const;

 private:
  void print(const JobResult& all) const;

  const std::optional<std::string>* histograms_;
  const bool* json_;
  const bool* csv_;
  const bool* differences_;
};

}  // namespace dicemill
