// Our OpenCL path beside hand-written kernels of the same problems, on one device.
// usage: bench_opencl [opencl:PLATFORM:INDEX]
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <map>
#include <nlohmann/json.hpp>

#include "bench/opencl/by_hand.hpp"
#include "bench/report.hpp"
#include "common/base/clock.hpp"
#include "kernels/compiled_model.hpp"
#include "kernels/device.hpp"
#include "kernels/opencl/opencl_devices.hpp"
#include "kernels/round.hpp"
#include "tests/kernels/driver_spy.hpp"

namespace dicemill {
namespace {

constexpr int turns = 5;
constexpr double turn_seconds = 0.3;

struct Problem {
  std::string name;
  Model model;
  /// The first output's mean and standard deviation, to catch a kernel that does something else.
  double exact = 0;
  double deviation = 0;
};

std::vector<Problem> problems() {
  const fs::path examples = DICEMILL_SOURCE_DIR "/examples";
  std::vector<double> edges(21);
  for (std::size_t i = 0; i < edges.size(); ++i) edges[i] = static_cast<double>(i) / 10;
  return {{"gaussian",
           {.source = examples / "gaussian.c", .bounds = std::vector<Bounds>(8)},
           0.0012852906501197281,
           0.0106},
          {"slab",
           {.source = examples / "slab.c",
            .parameters = {{"albedo", 0.9}, {"anisotropy", 0.75}, {"thickness", 2}},
            .outputs = {"reflected", "transmitted", "absorbed"},
            .histograms = {{"depth", {edges}}}},
           0.0973946,
           0.297}};
}

/// The device with this id. With none: the first GPU, or else the first usable device.
Device chosen_device(const std::string& id) {
  std::vector<Device> devices = find_opencl_devices();
  std::stable_partition(devices.begin(), devices.end(),
                        [](const Device& one) { return one.is_gpu; });
  std::string known;
  for (const Device& device : devices) {
    if (device.left_out.empty() && (id.empty() || device.id == id)) return device;
    known += fmt::format("\n  {}  {}  {}", device.id, device.name, device.left_out);
  }
  throw Error("no usable OpenCL device{}; this host has:{}", id.empty() ? "" : " is called " + id,
              known.empty() ? " none" : known);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

/// Plain sampling in equal strands, like a run's replicates.
Round plain_round(const Model& model, double samples, double strands = 32) {
  Round round{.seed = 1};
  for (const Parameter& parameter : model.parameters) round.parameters.push_back(parameter.value);
  const auto each = static_cast<std::uint64_t>(std::ceil(samples / strands));
  for (std::uint64_t i = 0; i < static_cast<std::uint64_t>(strands); ++i) {
    round.strands.push_back({i << 32U, each});
  }
  return round;
}

/// A round like those of `regions`, with a box for every few samples. The boxes slice one axis.
Round round_of_boxes(const Model& model, double samples) {
  const double boxes = std::min(std::ceil(samples / 256), 1e5);
  Round round = plain_round(model, samples, boxes);
  for (std::size_t box = 0; box < round.strands.size(); ++box) {
    round.strands[box].box = box;
    for (std::size_t axis = 0; axis < model.axes(); ++axis) {
      round.boxes.push_back(axis == 0 ? static_cast<double>(box) / boxes : 0);
      round.boxes.push_back(axis == 0 ? 1 / boxes : 1);
    }
  }
  return round;
}

struct OurRun {
  std::string reply;
  double rate = 0;
  double seconds = 0;
  double host_seconds = 0;
  DriverSpy::Seen seen;
};

OurRun run_ours(Runner& runner, const Round& round) {
  runner.set_batch(encode(round));
  DriverSpy::take();
  const double host_start = thread_seconds();
  const TimePoint start = Clock::now();
  OurRun run{.reply = runner.run({0, round.samples()}).result};
  run.seconds = in_seconds(Clock::now() - start);
  run.host_seconds = thread_seconds() - host_start;
  run.rate = static_cast<double>(round.samples()) / run.seconds;
  run.seen = DriverSpy::take();
  return run;
}

void check_mean(const Problem& problem, const std::string& who, double mean, double samples) {
  if (std::fabs(mean - problem.exact) < 6 * problem.deviation / std::sqrt(samples)) return;
  throw Error("{}: {} mean is {}, not {}", problem.name, who, mean, problem.exact);
}

void check_ours(const Problem& problem, const Round& round, const OurRun& run, Runner& cpu) {
  if (run.reply != run_ours(cpu, round).reply) {
    throw Error("{}: the device's bits differ from the CPU's", problem.name);
  }
  Quad sum = 0;
  for (const SlotSum& part : decode_reply(run.reply).sums) {
    if (part.slot == 0) sum += part.sum.value();
  }
  const auto samples = static_cast<double>(round.samples());
  check_mean(problem, "our", static_cast<double>(sum) / samples, samples);
}

/// Returns medians. The kernels take turns, so that changes in the machine's speed cancel out.
nlohmann::json measure(const Problem& problem, const Device& device) {
  const CompiledModel compiled(problem.model);
  const auto load = [&](const Device& on) {
    const auto needs = compiled.needs_for(on.tags);
    if (!needs) throw Error("{} cannot run {}", on.name, problem.name);
    return load_runner(on.id, available_cores(), compiled.build(*needs).files);
  };
  const auto ours = load(device);
  const auto cpu = load(find_cpu());
  const Model& model = problem.model;
  const std::size_t bins = model.histograms.empty() ? 0 : model.histograms[0].bins();
  HandKernel by_hand(open_opencl_device(device.id), problem.name, model.outputs.size() + bins,
                     plain_round(model, 0).parameters);

  double rate = 1e6;
  for (int warm_up = 0; warm_up < 4; ++warm_up) {
    rate = run_ours(*ours, plain_round(model, rate * 0.1)).rate;
  }
  const Round plain = plain_round(model, rate * turn_seconds);
  const Round boxes = round_of_boxes(model, rate * turn_seconds);
  // The CPU checks the results, and would be slow on as many samples as a GPU does in a turn.
  const double checked = std::min(rate * turn_seconds, 5e7);
  for (const Round& round : {plain_round(model, checked), round_of_boxes(model, checked)}) {
    check_ours(problem, round, run_ours(*ours, round), *cpu);
  }

  std::map<std::string, std::vector<double>> figures;
  for (int turn = 0; turn < turns; ++turn) {
    const HandRun hand = by_hand.run(turn_seconds);
    check_mean(problem, "the hand-written kernel's", hand.mean, hand.samples);
    const double hand_rate = hand.samples / hand.seconds;
    const OurRun run = run_ours(*ours, plain);
    const double boxes_rate = run_ours(*ours, boxes).rate;
    double busy_seconds = 0;
    for (const DriverSpy::Launch& launch : run.seen.launches) {
      busy_seconds += launch.seconds;
      figures["launch_milliseconds"].push_back(1e3 * launch.seconds);
      figures["work_items"].push_back(static_cast<double>(launch.work_items));
    }
    figures["by_hand_per_second"].push_back(hand_rate);
    figures["ours_per_second"].push_back(run.rate);
    figures["boxes_per_second"].push_back(boxes_rate);
    figures["ratio"].push_back(hand_rate / run.rate);
    figures["boxes_ratio"].push_back(hand_rate / boxes_rate);
    figures["host_share"].push_back(run.host_seconds / run.seconds);
    figures["device_share"].push_back(busy_seconds / run.seconds);
    figures["bytes_per_launch"].push_back(static_cast<double>(run.seen.bytes) /
                                          static_cast<double>(run.seen.launches.size()));
  }
  nlohmann::json medians{{"by_hand_group_size", by_hand.group_size()},
                         {"boxes", boxes.strands.size()}};
  for (const auto& [name, values] : figures) medians[name] = median(values);
  return medians;
}

void print(const std::string& name, const nlohmann::json& medians, Report& report) {
  const auto of = [&](const char* figure) { return medians.at(figure).get<double>(); };
  fmt::print(
      "\n{}: our bits equal the CPU's\n"
      "  M samples/s: {:.1f} by hand (groups of {}), {:.1f} ours, {:.1f} ours in {} strands\n"
      "  a launch: {:.0f} ms, {} work items, {:.0f} bytes moved; the device is busy {:.1f}%\n",
      name, of("by_hand_per_second") / 1e6, of("by_hand_group_size"), of("ours_per_second") / 1e6,
      of("boxes_per_second") / 1e6, of("boxes"), of("launch_milliseconds"), of("work_items"),
      of("bytes_per_launch"), 100 * of("device_share"));
  report.below(name + ": our time over the hand-written kernel's", of("ratio"), 1.5);
  report.below(name + ": the same, in many short strands", of("boxes_ratio"), 1.5);
  report.below(name + ": % of a core for the host's thread", 100 * of("host_share"), 5);
}

bool measure_all(const std::string& device_id) {
  const DriverSpy spy;
  const Device device = chosen_device(device_id);
  fmt::print("{}: {}\n", device.id, device.name);
  Report report;
  nlohmann::json all{{"device", device.name}, {"is_gpu", device.is_gpu}};
  for (const Problem& problem : problems()) {
    print(problem.name, all[problem.name] = measure(problem, device), report);
  }
  fmt::print("\n{}\n", all.dump());
  return report.all_met();
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {
  try {
    return dicemill::measure_all(argc > 1 ? argv[1] : "") ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
