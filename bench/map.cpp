// Whether the memory of `dicemill map` grows with its input. The optional argument is the number of
// lines of the long run. For its speed beside other programs, see `bench/run compare programs`.
#include <fcntl.h>

#include <thread>

#include "bench/peak_memory.hpp"
#include "bench/report.hpp"
#include "common/base/clock.hpp"
#include "common/base/units.hpp"

namespace dicemill {
namespace {

struct MapRun {
  double lines_per_second = 0;
  double megabytes = 0;
};

MapRun run_on_lines(const std::vector<std::string>& command, std::uint64_t lines) {
  const TemporaryDirectory folder;
  {
    std::ofstream file(folder.path() / "lines");
    for (std::uint64_t line = 1; line <= lines; ++line) file << line << '\n';
  }
  const Descriptor input(open((folder.path() / "lines").c_str(), O_RDONLY | O_CLOEXEC));
  const TimePoint start = Clock::now();
  Child child({.arguments = command, .descriptors = {input.get(), 1, 2}});
  MapRun run;
  for (int turn = 0; !child.poll(); ++turn) {
    if (turn % 20 == 0) run.megabytes = std::max(run.megabytes, peak_megabytes());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  if (!child.wait().succeeded()) {
    throw Error("{} ended with {}", command.front(), child.wait().describe());
  }
  run.lines_per_second = static_cast<double>(lines) / in_seconds(Clock::now() - start);
  return run;
}

bool measure_map(std::uint64_t lines) {
  const std::vector<std::string> ours = {DICEMILL_PROGRAM, "map", "--local", "--", "true"};
  Report report;
  // Even the short run needs enough lines to fill the buffer that `map` reads ahead.
  const std::uint64_t fewer = std::min(lines, std::max<std::uint64_t>(lines / 20, 35'000));
  const MapRun small = run_on_lines(ours, fewer);
  const MapRun large = fewer == lines ? small : run_on_lines(ours, lines);
  fmt::print("  largest process: {:.1f} MB over {} lines, {:.1f} MB over {} ({:.0f} a second)\n",
             small.megabytes, fewer, large.megabytes, lines, large.lines_per_second);
  if (fewer < lines) {
    report.below("memory of the long run over the short one's", large.megabytes / small.megabytes,
                 1.25);
  }
  return report.all_met();
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {
  try {
    return dicemill::measure_map(argc > 1 ? dicemill::parse_count(argv[1], "LINES") : 1'000'000)
               ? 0
               : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
