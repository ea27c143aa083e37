// Samples per second through the whole pipeline, beside GSL and Cuba. The optional argument is our
// number of samples.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <functional>

#include "bench/cuba_peer.hpp"
#include "bench/report.hpp"
#include "bench/timed_run.hpp"
#include "kernels/device.hpp"

namespace dicemill {
namespace {

constexpr std::size_t peer_samples = 10'000'000;
constexpr std::size_t repeats = 3;

/// Runs each in turn, several times over, and returns the median of each one's seconds per sample
/// or per run. Taking turns keeps a machine's changing moods out of their ratios.
std::vector<double> medians(const std::vector<std::function<double()>>& runs) {
  std::vector<std::array<double, repeats>> times(runs.size());
  for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
    for (std::size_t i = 0; i < runs.size(); ++i) times[i][repeat] = runs[i]();
  }
  std::vector<double> found;
  for (auto& own : times) {
    std::sort(own.begin(), own.end());
    found.push_back(own[repeats / 2]);
  }
  return found;
}

template <typename Run>
double pace_of(const std::string& who, const Run& run) {
  fmt::print("  {:<34}{:>8.2f} s {:>8.2f} M samples/s, mean {:.7g}\n", who, run.seconds,
             run.samples / run.seconds / 1e6, run.mean);
  std::fflush(stdout);
  return run.seconds / run.samples;
}

std::string example(const std::string& name) {
  return DICEMILL_SOURCE_DIR "/examples/" + name + ".toml";
}

void measure_time_to_target(Report& report) {
  // With its Sobol points Cuba ends in NaN before it gets there.
  const auto cuba = cuba_vegas(gaussian_example(), 1e-5, 2'000'000'000, 1);
  if (!cuba) return fmt::print("Cuba is skipped: no libcuba.so on the library path\n");
  pace_of("gaussian to 1e-5, Cuba Vegas", *cuba);
  fmt::print("  Cuba's stated relative error: {:.2e}\n", cuba->error / cuba->mean);
  const double ours = medians({[] {
    const TimedRun run =
        timed_run({"run", example("gaussian"), "--rel-error", "1e-5", "--threads", "1"});
    pace_of("gaussian to 1e-5, auto", run);
    return run.seconds;
  }})[0];
  report.at_least("gaussian to 1e-5: Cuba's time over ours", cuba->seconds / ours, 20);
}

bool measure(const std::string& samples) {
  const Device cpu = find_cpu();
  const bool is_wide = cpu.tags.back() == "x86-64-v4";
  fmt::print("{}, {}, {} cores; {} samples\n\n", cpu.name, cpu.tags.back(), available_cores(),
             samples);
  Report report;
  double peak_megabytes = 0;
  const auto ours = [&](const std::string& name, const std::string& threads) {
    const TimedRun run = timed_run({"run", example(name), "--method", "vegas", "--samples", samples,
                                    "--rel-error", "1e-30", "--threads", threads});
    peak_megabytes = std::max(peak_megabytes, run.peak_megabytes);
    return pace_of(fmt::format("{}, vegas, --threads {}", name, threads), run);
  };

  measure_time_to_target(report);
  report.below("seconds for integrate 'x[0]' --dim 1, nothing cached",
               timed_run({"integrate", "x[0]", "--dim", "1"}).seconds, 1);

  const auto gaussian = medians(
      {[] { return pace_of("gaussian, GSL VEGAS", gsl_vegas(gaussian_example(), peer_samples)); },
       [&] { return ours("gaussian", "1"); }, [&] { return ours("gaussian", "2"); }});
  report.at_least("gaussian: our rate over GSL VEGAS's", gaussian[0] / gaussian[1],
                  is_wide ? 8 : 5);
  report.at_least("gaussian: two threads over one", gaussian[1] / gaussian[2], 1.85);

  // Ours takes minutes, so it runs once.
  const double gsl_asian = medians({[] {
    return pace_of("asian, GSL plain", gsl_plain(asian_example(), peer_samples / 2));
  }})[0];
  report.at_least("asian: our rate over GSL plain's", gsl_asian / ours("asian", "1"),
                  is_wide ? 5 : 3);

  report.below("megabytes in the largest process", peak_megabytes, 100);
  return report.all_met();
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {
  try {
    return dicemill::measure(argc > 1 ? argv[1] : "1e9") ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
