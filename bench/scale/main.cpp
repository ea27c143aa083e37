// How a farm fares with very many workers. The broker is a real process with default settings.

#include <sys/resource.h>

#include <cstdio>
#include <ctime>
#include <vector>

#include "bench/scale/scale.hpp"
#include "common/base/error.hpp"
#include "common/base/os/files.hpp"

namespace dicemill::scale {
namespace {

constexpr const char* scale_usage =
    "usage: bench_scale scatter N | processes [N] | idle [N] | simulate [SECONDS]";

std::string run_case(const std::vector<std::string>& words) {
  if (words.empty() || words.size() > 2) throw Error("{}", scale_usage);
  const auto number_or = [&](int usual) -> std::size_t {
    const int number = words.size() == 2 ? std::atoi(words[1].c_str()) : usual;
    if (number < 1 || (words.size() == 2 && std::to_string(number) != words[1])) {
      throw Error("{}", scale_usage);
    }
    return number;
  };
  if (words[0] == "scatter") return measure_scatter(number_or(0));
  if (words[0] == "processes") return measure_processes(number_or(200));
  if (words[0] == "idle") return measure_idle(number_or(4096));
  if (words[0] == "simulate") return simulate_pools(static_cast<double>(number_or(60)));
  throw Error("{}", scale_usage);
}

}  // namespace

double cpu_seconds_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw Error("the broker has ended");
  }
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double peak_megabytes_of(pid_t process) {
  const std::string status = read_file(fmt::format("/proc/{}/status", process));
  return std::stod(status.substr(status.find("VmHWM:") + 6)) * 1024 / 1e6;
}

}  // namespace dicemill::scale

int main(int argc, char** argv) try {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  std::puts(dicemill::scale::run_case({argv + 1, argv + argc}).c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
