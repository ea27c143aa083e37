#include "cli/commands/commands.hpp"
#include "cli/report/page.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace dicemill {

CommandAction declare_report(Flags& flags) {
  const auto& run_file = flags.positional("RUNFILE", "The file that `run` wrote");
  const auto& out =
      flags.option("--out", "FILE.html", "Write the page here (default: beside the run file)");
  return [&run_file, &out] {
    if (out == "") throw InputError("--out is empty; name a file, such as report.html");
    const fs::path page = out.value_or(fs::path(run_file).replace_extension(".html"));
    report::write_report(run_file, page);
    fmt::print("report: {}\n", printable(page.string()));
    return 0;
  };
}

}  // namespace dicemill
