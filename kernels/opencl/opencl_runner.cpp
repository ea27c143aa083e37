#include "kernels/opencl/opencl_runner.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "kernels/opencl/launch_pace.hpp"
#include "kernels/opencl/launch_plan.hpp"
#include "kernels/opencl/model_kernels.hpp"
#include "kernels/opencl/opencl_devices.hpp"
#include "kernels/opencl/staged_buffer.hpp"

namespace dicemill {
namespace {

constexpr dm_u32 nobody = std::numeric_limits<dm_u32>::max();

// dm_run's parameters, in order. dm_total_up has the first four.
enum Argument : cl_uint {
  launch_argument,
  pieces_argument,
  cells_argument,
  results_argument,
  report_argument,
  data_argument,
  parameters_argument,
  sobol_argument,
  scrambles_argument,
  map_argument,
  mixture_argument,
  boxes_argument,
};

/// Leaves out the time in which the worker had stopped this process.
class AwakeClock {
 public:
  double seconds() {
    constexpr double longest_gap_seconds = 0.05;
    const TimePoint now = Clock::now();
    seconds_ += std::min(in_seconds(now - looked_), longest_gap_seconds);
    looked_ = now;
    return seconds_;
  }

 private:
  TimePoint looked_ = Clock::now();
  double seconds_ = 0;
};

/// One launch at a time, with all that travels to and from the device for it.
struct OpenclLaunch {
  OpenclLaunch(const cl::Context& context, const cl::CommandQueue& queue, const LaunchRoom& room)
      : pieces(context, queue, LaunchRoom::pieces * sizeof(dm_piece)),
        scrambles(context, queue, LaunchRoom::scrambles * sizeof(dm_scramble)),
        results(context, queue, room.result_bytes),
        report(context, queue, sizeof(dm_launch_report)) {}

  StagedBuffer pieces, scrambles, results, report;
  LaunchPlan plan;
  /// Null unless it is in the queue.
  cl::Event done;
  /// It began no earlier than this.
  double started = 0;

  [[nodiscard]] bool is_queued() const { return done() != nullptr; }
};

class OpenclRunner final : public Runner {
 public:
  OpenclRunner(const Shape& shape, std::string code, const std::string& data,
               const cl::Device& device, Specialise specialise)
      : shape_(shape),
        context_(device),
        queue_(context_, device),
        builds_(context_, device, std::move(code), shape, specialise),
        kernels_(builds_.general()),
        room_(shape, is_gpu(device), device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>(),
              kernels_.largest_group),
        pace_(room_.group_size, may_drive_a_display(device)),
        cells_(context_, CL_MEM_READ_WRITE, room_.copies * shape.slots * sizeof(dm_cell)),
        launches_{{context_, queue_, room_}, {context_, queue_, room_}} {
    queue_.enqueueFillBuffer(cells_, cl_ulong{0}, 0, cells_.getInfo<CL_MEM_SIZE>());
    upload(data_argument, data);
    upload(sobol_argument, std::string());
    use_round({});
    warm_up();
  }

  void set_batch(std::string_view payload) override {
    with_driver([&] { use_round(decode_round(payload, shape_)); });
  }

  Outcome run(Range range) override {
    return with_driver([&] {
      const TimePoint start = Clock::now();
      choose_kernels();
      const TimePoint ready = Clock::now();
      Outcome outcome{.result = encode(reply_to(range)),
                      .loading_seconds = in_seconds(ready - start)};
      builds_.count_use(round_, Clock::now() - ready);
      return outcome;
    });
  }

 private:
  void choose_kernels() {
    kernels_ = builds_.best_for(round_, room_.group_size);
    if (!warm_.contains(kernels_.run())) warm_up();
  }

  /// Some drivers finish compiling at the first launch, which must not count as a sample's time.
  void warm_up() {
    enqueue(*running_, {}, room_.work_items + LaunchRoom::pieces, room_.work_items);
    wait(std::numeric_limits<double>::infinity());
    warm_.insert(kernels_.run());
  }

  template <typename Values>
  void upload(Argument argument, const Values& values) {
    const std::size_t bytes = values.size() * sizeof values.front();
    cl::Buffer& buffer = buffers_[argument];
    if (buffer() == nullptr || buffer.getInfo<CL_MEM_SIZE>() < bytes) {
      buffer = cl::Buffer(context_, CL_MEM_READ_ONLY, std::max<std::size_t>(bytes, 1));
    }
    if (bytes > 0) queue_.enqueueWriteBuffer(buffer, CL_TRUE, 0, bytes, values.data());
  }

  void use_round(Round round) {
    round_ = std::move(round);
    strands_ = StrandIndex(round_.strands);
    const std::size_t tables = planner_.sobol_tables().size();
    planner_.set_round(round_);
    if (planner_.sobol_tables().size() > tables) upload(sobol_argument, planner_.sobol_tables());
    upload(parameters_argument, round_.parameters);
    upload(map_argument, round_.map.lines);
    upload(mixture_argument, round_.mixture.numbers);
    upload(boxes_argument, round_.boxes);
  }

  /// While one launch runs, the host reads the one before it and queues the one after.
  Reply reply_to(Range rest) {
    Reply reply;
    for (; rest.size() > 0 || running_->is_queued(); std::swap(running_, following_)) {
      if (!running_->is_queued()) start(*running_, rest);
      if (rest.size() > 0 && pace_.may_overlap()) start(*following_, rest);
      const Range range = running_->plan.range;
      const dm_launch_report report = finish();
      if (report.first_faulty != nobody)
        return {.fault = fault_of(range.begin + report.first_faulty)};
      if (report.overflowed != 0) {
        if (range.size() == 1) throw Error("one sample makes too many tallies for OpenCL");
        drop_following();
        pace_.never_exceed(range.size() / 2);
        rest.begin = range.begin;
      } else {
        collect(*running_, reply);
      }
    }
    return reply;
  }

  Fault fault_of(std::uint64_t item) {
    drop_following();
    Range alone{item, item + 1};
    start(*running_, alone);
    return {item, finish().fault};
  }

  void drop_following() {
    std::swap(running_, following_);
    if (running_->is_queued()) finish();
  }

  /// Queues the next launch of the range, and takes it off the range.
  void start(OpenclLaunch& launch, Range& rest) {
    LaunchPlan plan = plan_launch({rest.begin, rest.begin + std::min(rest.size(), pace_.samples())},
                                  round_, strands_, planner_, room_);
    rest.begin = plan.range.end;
    const std::size_t work_items = plan.work_items;
    const std::size_t totals = round_.wants_values ? 0 : plan.pieces.size() * shape_.slots;
    enqueue(launch, std::move(plan), work_items, std::min(totals, room_.work_items));
  }

  /// Nothing here waits for the device.
  void enqueue(OpenclLaunch& launch, LaunchPlan&& new_plan, std::size_t sampling_items,
               std::size_t totalling_items) {
    const LaunchPlan& plan = launch.plan = std::move(new_plan);
    const dm_launch_report report{.first_faulty = nobody};
    launch.started = clock_.seconds();
    launch.report.send(std::span(&report, 1));
    launch.pieces.send(std::span(plan.pieces));
    launch.scrambles.send(std::span(plan.scrambles));
    for (const auto& [argument, buffer] : buffers_) kernels_.run.setArg(argument, buffer);
    kernels_.run.setArg(report_argument, launch.report.on_device());
    kernels_.run.setArg(scrambles_argument, launch.scrambles.on_device());
    enqueue_kernel(kernels_.run, launch, sampling_items);
    enqueue_kernel(kernels_.total_up, launch, totalling_items);
    launch.results.fetch(round_.wants_values
                             ? plan.range.size() * shape_.outputs * sizeof(double)
                             : plan.pieces.size() * shape_.slots * sizeof(dm_total));
    launch.report.fetch(sizeof report, &launch.done);
    queue_.flush();
  }

  void enqueue_kernel(cl::Kernel& kernel, const OpenclLaunch& launch, std::size_t work_items) {
    if (work_items == 0) return;
    kernel.setArg(launch_argument,
                  dm_launch{.seed = round_.seed,
                            .pieces = static_cast<dm_u32>(launch.plan.pieces.size()),
                            .work_items = launch.plan.work_items,
                            .is_sobol = round_.sequence == Sequence::sobol,
                            .map_bins = static_cast<int>(round_.map.bins),
                            .components = static_cast<int>(round_.mixture.components),
                            .band = static_cast<int>(round_.mixture.band),
                            .has_boxes = !round_.boxes.empty(),
                            .pinned_axes = static_cast<int>(placed_axes(round_, shape_.axes)),
                            .wants_values = round_.wants_values,
                            .has_links = has_links(round_),
                            .excuses_failures = round_.excuses_failures,
                            .box_size = static_cast<int>(box_size(round_, shape_.axes)),
                            .wants_raw_values = round_.wants_raw_values,
                            .has_variants = round_.has_variants,
                            .has_lattice = has_lattice(round_),
                            .lattice_order = static_cast<int>(round_.lattice.order)});
    kernel.setArg(pieces_argument, launch.pieces.on_device());
    kernel.setArg(cells_argument, cells_);
    kernel.setArg(results_argument, launch.results.on_device());
    const std::size_t group = room_.group_size;
    queue_.enqueueNDRangeKernel(kernel, cl::NullRange, (work_items + group - 1) / group * group,
                                group);
  }

  /// Waits for the running launch, and learns from its time.
  dm_launch_report finish() {
    const std::uint64_t samples = running_->plan.range.size();
    const bool had_to_wait = wait(samples == 1 ? shape_.timeout_seconds : pace_.patience());
    const double seconds = clock_.seconds() - running_->started;
    if (had_to_wait) {
      pace_.took(samples, seconds);
    } else {
      pace_.took_at_most(samples, seconds);
    }
    return *running_->report.on_host<dm_launch_report>();
  }

  /// Sleeps between looks, since some drivers' own wait spins a core, and none gives up.
  /// Returns false if the running launch had ended already.
  bool wait(double patience) {
    const std::uint64_t samples = running_->plan.range.size();
    // Only after the last launch does the device stand idle until the next look.
    const double looks = following_->is_queued() ? 16 : 64;
    const double first_look = clock_.seconds();
    bool had_to_wait = false;
    for (double now = first_look;
         running_->done.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() > CL_COMPLETE;
         now = clock_.seconds()) {
      had_to_wait = true;
      following_->started = now;
      if (now - first_look > patience) {
        // Only the end of this process stops a launch. The broker then narrows the range down.
        fmt::print(stderr, "{} outlasted {} of {:.3g} s\n", samples == 1 ? "it" : "a launch",
                   samples == 1 ? "its timeout" : "a limit", patience);
        _exit(1);
      }
      const double length = std::max(now - first_look, pace_.expected_seconds(samples));
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::clamp(length / looks, 1e-5, 0.01)));
    }
    std::exchange(running_->done, {}).wait();  // throws if the launch failed
    return had_to_wait;
  }

  void collect(const OpenclLaunch& launch, Reply& reply) const {
    if (round_.wants_values) {
      const auto* values = launch.results.on_host<double>();
      reply.values.insert(reply.values.end(), values,
                          values + launch.plan.range.size() * shape_.outputs);
      return;
    }
    const auto* total = launch.results.on_host<dm_total>();
    std::vector<SlotSum> sums;
    for (const std::uint32_t strand : launch.plan.strands) {
      sums.clear();
      for (std::uint32_t slot = 0; slot < shape_.slots; ++slot, ++total) {
        if (total->magnitude == 0) continue;
        sums.push_back({strand, slot, {total->magnitude, total->high, total->middle, total->low}});
      }
      merge_sums(reply.sums, sums);
    }
  }

  Shape shape_;
  cl::Context context_;
  cl::CommandQueue queue_;
  KernelBuilds builds_;
  /// Those in use.
  ModelKernels kernels_;
  std::set<cl_kernel> warm_;
  LaunchRoom room_;
  LaunchPace pace_;
  AwakeClock clock_;

  /// All zero between launches.
  cl::Buffer cells_;
  std::map<Argument, cl::Buffer> buffers_;
  OpenclLaunch launches_[2];
  OpenclLaunch* running_ = &launches_[0];
  OpenclLaunch* following_ = &launches_[1];

  Round round_;
  StrandIndex strands_;
  Planner planner_{shape_.axes};
};

}  // namespace

std::unique_ptr<Runner> load_opencl_runner(const Shape& shape, std::string code,
                                           const std::string& data, const std::string& device_id,
                                           Specialise specialise) {
  return with_driver([&] {
    return std::make_unique<OpenclRunner>(shape, std::move(code), data,
                                          open_opencl_device(device_id), specialise);
  });
}

}  // namespace dicemill
