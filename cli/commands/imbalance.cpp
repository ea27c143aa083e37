#include <algorithm>
#include <fstream>

#include "cli/commands/commands.hpp"
#include "cli/imbalance/output.hpp"
#include "cli/imbalance/timings_file.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"

namespace dicemill {
namespace {

// "3:7", "3-7", "3:", ":7" or "3".
StepRange parse_round_range(std::string_view text) {
  const auto round = [](std::string_view number) {
    return static_cast<std::int64_t>(
        std::min<std::uint64_t>(parse_count(number, "--rounds FIRST:LAST"), INT64_MAX));
  };
  const std::size_t mark = std::min(text.find(':'), text.find('-', 1));
  if (mark == std::string_view::npos) return {round(text), round(text)};
  StepRange range;
  if (mark > 0) range.first = round(text.substr(0, mark));
  if (mark + 1 < text.size()) range.last = round(text.substr(mark + 1));
  if (range.first > range.last) {
    throw InputError("--rounds: the range runs backwards; write {}:{}", range.last, range.first);
  }
  return range;
}

// By its content, whatever its name. A pipe is not looked into, since that would use it up.
bool holds_a_database(const fs::path& path) {
  std::error_code unreadable;
  if (path == "-" || !fs::is_regular_file(path, unreadable)) return false;
  constexpr std::string_view magic = "SQLite format 3";
  std::string start(magic.size(), ' ');
  std::ifstream(path).read(start.data(), magic.size());
  return start == magic;
}

Ledger read_ledger_rounds(const fs::path& path, StepRange range) {
  const RunReader reader(path);
  Ledger ledger =
      read_ledger(reader, {static_cast<std::size_t>(std::max<std::int64_t>(range.first, 0)),
                           static_cast<std::size_t>(range.last)});
  if (!ledger.rounds.empty()) return ledger;
  const Ledger whole = read_ledger(reader);
  if (whole.rounds.empty()) {
    throw InputError("{} has no timed round yet; let the run go on, or use `dicemill resume`",
                     printable(path.string()));
  }
  const auto [lowest, highest] = std::ranges::minmax_element(whole.rounds, {}, &LedgerRound::round);
  throw InputError("{} has no round in that range; choose from {} to {}", printable(path.string()),
                   lowest->round, highest->round);
}

}  // namespace

CommandAction declare_imbalance(Flags& flags) {
  const auto& file =
      flags.positional("FILE", "A run file, or a CSV of step,rank,seconds; - is standard input");
  const auto& rounds = flags.option("--rounds", "FIRST:LAST",
                                    "Only these rounds or steps; either end may be left out");
  const auto& json = flags.flag("--json", "Print JSON, with every round");
  const auto& csv = flags.flag("--csv", "Print CSV, with a row for every round");
  return [&] {
    if (json && csv) throw InputError("--json and --csv contradict; drop one");
    const ImbalanceFormat format = json  ? ImbalanceFormat::json
                                   : csv ? ImbalanceFormat::csv
                                         : ImbalanceFormat::table;
    const StepRange range = rounds ? parse_round_range(*rounds) : StepRange{};
    if (holds_a_database(file)) {
      print_imbalance(read_ledger_rounds(file, range), format);
    } else {
      print_imbalance(read_timings(file, range), format);
    }
    return 0;
  };
}

}  // namespace dicemill
