#include "cli/flags/result_flags.hpp"

#include <iostream>

#include "cli/imbalance/ledger.hpp"
#include "common/base/error.hpp"
#include "dicemill/differences.hpp"

namespace dicemill {
namespace {

/// The result is out by now, and nothing here may spoil it.
void say_efficiency(ProgressLine& line, const fs::path& run_file) {
  try {
    if (const std::string text = efficiency_line(run_file); !text.empty()) line.say(text);
  } catch (const Error& error) {
    line.say(fmt::format("warning: the efficiency is not known: {}", error.what()));
  }
}

}  // namespace

ResultFlags::ResultFlags(Flags& flags)
    : histograms_(&flags.option("--histograms", "DIR", "Also write each histogram there, as .npy")),
      json_(&flags.flag("--json", "Print the result as JSON")),
      csv_(&flags.flag("--csv", "Print the result as CSV")),
      differences_(&flags.flag("--differences", "Print the differences and slopes of a sweep")) {}

void ResultFlags::check() const {
  if (*json_ && *csv_) throw InputError("--json and --csv contradict; drop one");
}

void ResultFlags::print(const JobResult& all) const {
  const bool has_differences = *differences_ && all.points.size() > 1;
  if (*json_) return write_json(std::cout, all);
  if (*csv_) return (has_differences ? write_differences_csv : write_csv)(std::cout, all);
  write_table(std::cout, all);
  if (has_differences) write_differences_table(std::cout, all);
}

int ResultFlags::show(const JobResult& all, ProgressLine& line) const {
  line.erase();
  print(all);
  if (!std::cout.flush()) throw_errno("write the result");
  for (const std::string& warning : warnings_of(all)) line.say("warning: " + warning);
  if (*differences_ && all.points.size() == 1)
    line.say("warning: --differences found none, since the job has no [sweep] of several points");
  if (*histograms_ && all.job.model.histograms.empty()) {
    line.say("warning: --histograms wrote nothing, since the job has no [histograms]");
  } else if (*histograms_) {
    write_histograms(**histograms_, all);
  } else if (*csv_ && !all.job.model.histograms.empty()) {
    line.say("note: CSV leaves out the histograms; --json has them");
  }
  if (!all.run_file.empty()) say_efficiency(line, all.run_file);
  return exit_status_of(all.status());
}

}  // namespace dicemill
