// Samples per second through the whole pipeline, beside GSL. The optional argument is our number of
// samples.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <exception>

#include "bench/gsl_peers.hpp"
#include "bench/timed_run.hpp"
#include "kernels/device.hpp"

namespace dicemill {
namespace {

constexpr std::size_t peer_samples = 20'000'000;

class Report {
 public:
  void at_least(const std::string& what, double measured, double target) {
    add(what, measured, ">=", target, measured >= target);
  }
  void below(const std::string& what, double measured, double target) {
    add(what, measured, "<", target, measured < target);
  }
  [[nodiscard]] bool all_met() const { return all_met_; }

 private:
  void add(const std::string& what, double measured, const char* relation, double target,
           bool met) {
    fmt::print("{:<56}{:>8.2f}   target {} {:<5}{}\n", what, measured, relation, target,
               met ? "" : "  MISSED");
    std::fflush(stdout);
    all_met_ &= met;
  }
  bool all_met_ = true;
};

template <typename Run>
double rate_of(const std::string& who, const Run& run) {
  const double rate = run.samples / run.seconds;
  fmt::print("  {:<38}{:>8.2f} M samples/s, mean {:.7g}\n", who, rate / 1e6, run.mean);
  return rate;
}

bool measure(const std::string& samples) {
  const Device cpu = find_cpu();
  const bool is_wide = cpu.tags.back() == "x86-64-v4";
  fmt::print("{}, {}, {} cores; {} samples\n\n", cpu.name, cpu.tags.back(), available_cores(),
             samples);
  Report report;
  double peak_megabytes = 0;
  const auto ours = [&](const std::string& example, const std::string& threads) {
    const TimedRun run =
        timed_run({"run", DICEMILL_SOURCE_DIR "/examples/" + example + ".toml", "--method", "vegas",
                   "--samples", samples, "--rel-error", "1e-30", "--threads", threads});
    peak_megabytes = std::max(peak_megabytes, run.peak_megabytes);
    return rate_of(fmt::format("{}, vegas, --threads {}", example, threads), run);
  };

  const double gsl_vegas = rate_of("gaussian, GSL VEGAS", gsl_vegas_gaussian(peer_samples));
  const double one_thread = ours("gaussian", "1");
  report.at_least("gaussian: our rate over GSL VEGAS's", one_thread / gsl_vegas, is_wide ? 8 : 5);
  report.at_least("gaussian: two threads over one", ours("gaussian", "2") / one_thread, 1.85);

  const double gsl_plain = rate_of("asian, GSL plain", gsl_plain_asian(peer_samples));
  report.at_least("asian: our rate over GSL plain's", ours("asian", "1") / gsl_plain,
                  is_wide ? 5 : 3);

  report.below("seconds for integrate 'x[0]' --dim 1, nothing cached",
               timed_run({"integrate", "x[0]", "--dim", "1"}).seconds, 1);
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
