#include "kernels/opencl/opencl_runner.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>
#include <map>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "kernels/opencl/opencl_devices.hpp"
#include "kernels/points.hpp"
#include "kernels/portable/digits.h"
#include "kernels/portable/opencl/launch.h"

namespace dicemill {
namespace {

/// A launch cannot be cancelled, and may hold up a display.
constexpr double launch_seconds = 0.05;
/// A launch of several samples that overruns this far is taken for hung.
constexpr double least_patience_seconds = 2;
/// A longer gap between two looks at a launch means that the worker had stopped us.
constexpr double longest_gap_seconds = 0.05;
/// Keeps a work item's own sums exact, and its index in 32 bits.
constexpr std::uint64_t most_samples_per_item = 1 << 16;
constexpr std::uint64_t most_samples = 1 << 30;
constexpr dm_u32 nobody = std::numeric_limits<dm_u32>::max();

// The kernel's parameters, in order.
enum Argument : cl_uint {
  launch_argument,
  data_argument,
  parameters_argument,
  sobol_argument,
  scrambles_argument,
  map_argument,
  mixture_argument,
  boxes_argument,
  cells_argument,
  values_argument,
  report_argument,
};

BinnedSum sum_of(const dm_cell& cell) {
  const auto magnitude = static_cast<std::int64_t>(cell.magnitude);
  const auto digits = [&](int below_top) -> std::int64_t {
    const int place = dm_top_place(magnitude) - below_top;
    const dm_u64 word = cell.places[place % 3];
    const dm_u64 mark = static_cast<dm_u64>(place) + 1;
    if (word >> DM_PLACE_SHIFT != mark) return 0;
    return static_cast<std::int64_t>(word - (mark << DM_PLACE_SHIFT) - DM_PLACE_BIAS);
  };
  return {magnitude, digits(0), digits(1), digits(2)};
}

/// Turns the driver's errors into ours.
template <typename Work>
auto with_driver(const Work& work) {
  try {
    return work();
  } catch (const cl::BuildError& error) {
    const auto logs = error.getBuildLog();
    throw Error("its OpenCL driver cannot build the model: {:.2000}",
                logs.empty() ? "" : logs.front().second);
  } catch (const cl::Error& error) {
    throw Error("its OpenCL driver failed: {} returned {}", error.what(), error.err());
  }
}

class OpenclRunner final : public Runner {
 public:
  OpenclRunner(const Shape& shape, const fs::path& code, const fs::path& data,
               const cl::Device& device)
      : shape_(shape),
        context_(device),
        queue_(context_, device),
        may_drive_a_display_(may_drive_a_display(device)),
        copies_(std::clamp<std::size_t>((1 << 12) / shape.slots, 1, 64)),
        cells_(copies_ * shape.slots),
        cells_buffer_(context_, CL_MEM_READ_WRITE, cells_.size() * sizeof(dm_cell)),
        report_buffer_(context_, CL_MEM_READ_WRITE, sizeof(dm_launch_report)) {
    cl::Program program(context_, read_file(code));
    const bool rounds_floats =
        (device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    program.build(rounds_floats ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                                : "-cl-std=CL1.2 -w");
    kernel_ = cl::Kernel(program, "dm_run");

    // A GPU needs many work items to hide its latencies; a CPU only loses by them.
    const bool is_cpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0;
    const std::size_t largest_group = kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device);
    group_size_ = is_cpu ? 1 : std::min<std::size_t>(64, largest_group);
    most_groups_ = std::size_t{32} * device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();

    upload(data_argument, read_file(data));
    for (const Argument later : {sobol_argument, scrambles_argument, values_argument}) {
      upload(later, std::string());
    }
    kernel_.setArg(cells_argument, cells_buffer_);
    kernel_.setArg(report_argument, report_buffer_);

    // Some drivers finish compiling at the first launch, which must not count as a sample's time.
    use_round({});
    launch({}, std::numeric_limits<double>::infinity());
  }

  void set_batch(std::string_view payload) override {
    with_driver([&] { use_round(decode_round(payload, shape_)); });
  }

  Outcome run(Range range) override {
    return with_driver([&] {
      Reply reply;
      while (range.size() > 0 && !reply.fault) {
        StrandPiece piece = strands_.first_piece(range);
        piece.samples = std::min(piece.samples, launch_size_);
        if (try_piece(piece, reply)) range.begin += piece.samples;
      }
      return Outcome{encode(reply.fault ? Reply{.fault = reply.fault} : reply)};
    });
  }

 private:
  /// Makes an argument's buffer at least this large.
  const cl::Buffer& reserve(Argument argument, std::size_t bytes) {
    cl::Buffer& buffer = buffers_[argument];
    if (buffer() == nullptr || buffer.getInfo<CL_MEM_SIZE>() < bytes) {
      buffer = cl::Buffer(context_, CL_MEM_READ_WRITE, std::max<std::size_t>(bytes, 1));
      kernel_.setArg(argument, buffer);
    }
    return buffer;
  }

  template <typename Values>
  void upload(Argument argument, const Values& values) {
    const std::size_t bytes = values.size() * sizeof values.front();
    const cl::Buffer& buffer = reserve(argument, bytes);
    if (bytes > 0) queue_.enqueueWriteBuffer(buffer, CL_TRUE, 0, bytes, values.data());
  }

  void use_round(Round round) {
    round_ = std::move(round);
    strands_ = StrandIndex(round_.strands);
    const bool had_tables = !planner_.sobol_tables().empty();
    planner_.set_round(round_);
    if (!had_tables) upload(sobol_argument, planner_.sobol_tables());
    upload(parameters_argument, round_.parameters);
    upload(map_argument, round_.map.lines);
    upload(mixture_argument, round_.mixture.numbers);
    upload(boxes_argument, round_.boxes);
  }

  void set_arguments(const StrandPiece& piece) {
    const dm_plan& plan = planner_.plan_for(piece.first_address, piece.box);
    if (plan.sobol != nullptr) upload(scrambles_argument, planner_.scrambles());
    kernel_.setArg(launch_argument,
                   dm_launch{.seed = plan.seed,
                             .first_address = piece.first_address,
                             .count = static_cast<dm_u32>(piece.samples),
                             .copies = static_cast<dm_u32>(copies_),
                             .is_sobol = plan.sobol != nullptr,
                             .map_bins = plan.map_bins,
                             .components = plan.mixture.components,
                             .band = plan.mixture.band,
                             .box = plan.box == nullptr ? -1 : static_cast<int>(piece.box),
                             .pinned_axes = plan.pinned_axes,
                             .wants_values = round_.wants_values});
  }

  /// Adds the piece to the reply, or returns false if it must be tried in smaller launches.
  bool try_piece(const StrandPiece& piece, Reply& reply) {
    const std::size_t value_bytes = piece.samples * shape_.outputs * sizeof(double);
    if (round_.wants_values) reserve(values_argument, value_bytes);

    const auto start = Clock::now();
    const dm_launch_report report = launch(piece, patience(piece));
    const double seconds = in_seconds(Clock::now() - start);
    resize_launches(piece.samples, std::min(seconds, last_wait_seconds_ + longest_gap_seconds));

    if (report.first_faulty != nobody) {
      const std::uint64_t item = piece.first_item + report.first_faulty;
      const StrandPiece alone = strands_.first_piece({item, item + 1});
      reply.fault = {item, launch(alone, shape_.timeout_seconds).fault};
    } else if (report.overflowed != 0) {
      if (piece.samples == 1) throw Error("one sample makes too many tallies for OpenCL");
      launch_size_ = launch_limit_ = piece.samples / 2;
      return false;
    } else if (round_.wants_values) {
      const std::size_t earlier = reply.values.size();
      reply.values.resize(earlier + piece.samples * shape_.outputs);
      queue_.enqueueReadBuffer(buffers_[values_argument], CL_TRUE, 0, value_bytes,
                               &reply.values[earlier]);
    } else {
      merge_sums(reply.sums, read_sums(piece.strand));
    }
    return true;
  }

  [[nodiscard]] double patience(const StrandPiece& piece) const {
    if (piece.samples == 1) return shape_.timeout_seconds;
    return std::max(least_patience_seconds, 20 * slowest_launch_seconds_);
  }

  dm_launch_report launch(const StrandPiece& piece, double patience) {
    dm_launch_report report{.first_faulty = nobody};
    queue_.enqueueWriteBuffer(report_buffer_, CL_TRUE, 0, sizeof report, &report);
    queue_.enqueueFillBuffer(cells_buffer_, cl_ulong{0}, 0, cells_.size() * sizeof(dm_cell));
    set_arguments(piece);
    const std::uint64_t samples = piece.samples;
    const auto groups =
        std::clamp<std::size_t>((samples + group_size_ - 1) / group_size_, 1, most_groups_);
    cl::Event done;
    queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, groups * group_size_, group_size_, nullptr,
                                &done);
    queue_.flush();
    last_wait_seconds_ = wait(done, patience, samples);
    queue_.enqueueReadBuffer(report_buffer_, CL_TRUE, 0, sizeof report, &report);
    return report;
  }

  /// Sleeps between looks, since some drivers' own wait spins a core, and none gives up.
  /// Returns the seconds that it waited, less those in which this process was stopped.
  static double wait(const cl::Event& done, double patience, std::uint64_t samples) {
    double waited = 0;
    TimePoint looked = Clock::now();
    while (done.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() > CL_COMPLETE) {
      if (waited > patience) {
        // Only the end of this process stops a launch. The broker then narrows the range down.
        fmt::print(stderr, "{} outlasted {} of {:.3g} s\n", samples == 1 ? "it" : "a launch",
                   samples == 1 ? "its timeout" : "a limit", patience);
        _exit(1);
      }
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::clamp(waited / 32, 1e-5, 0.01)));
      const TimePoint now = Clock::now();
      waited += std::min(in_seconds(now - looked), longest_gap_seconds);
      looked = now;
    }
    done.wait();  // throws if the launch failed
    return waited;
  }

  void resize_launches(std::uint64_t samples, double seconds) {
    slowest_launch_seconds_ = std::max(slowest_launch_seconds_, seconds);
    if (samples == 1) fastest_single_seconds_ = std::min(fastest_single_seconds_, seconds);
    const bool is_slow = samples <= group_size_ && seconds > 2 * launch_seconds;
    slow_launches_ = is_slow ? slow_launches_ + 1 : 0;
    if (may_drive_a_display_ && (slow_launches_ >= 3 || (is_slow && seconds > 0.5))) {
      throw Error("one sample takes {:.2g} s there, which could freeze a display", seconds);
    }
    // Until the device is full, more samples take no longer than one.
    const double wanted = std::max(launch_seconds, 2 * fastest_single_seconds_);
    const double fitting = static_cast<double>(samples) * std::min(wanted / seconds, 8.0);
    if (samples < launch_size_ && seconds < wanted) return;  // a short piece teaches nothing
    const std::uint64_t limit =
        std::min(launch_limit_, most_groups_ * group_size_ * most_samples_per_item);
    launch_size_ = std::clamp<std::uint64_t>(static_cast<std::uint64_t>(fitting), 1, limit);
  }

  std::vector<SlotSum> read_sums(std::uint32_t strand) {
    queue_.enqueueReadBuffer(cells_buffer_, CL_TRUE, 0, cells_.size() * sizeof(dm_cell),
                             cells_.data());
    std::vector<SlotSum> sums;
    for (std::uint32_t slot = 0; slot < shape_.slots; ++slot) {
      BinnedSum sum;
      for (std::size_t copy = 0; copy < copies_; ++copy) {
        const dm_cell& cell = cells_[copy * shape_.slots + slot];
        if (cell.magnitude != 0) sum.merge(sum_of(cell));
      }
      if (!sum.is_empty()) sums.push_back({strand, slot, sum});
    }
    return sums;
  }

  Shape shape_;
  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Kernel kernel_;
  bool may_drive_a_display_;
  std::size_t group_size_ = 1;
  std::size_t most_groups_ = 1;

  std::size_t copies_;
  std::vector<dm_cell> cells_;
  cl::Buffer cells_buffer_, report_buffer_;
  std::map<Argument, cl::Buffer> buffers_;

  Round round_;
  StrandIndex strands_;
  Planner planner_{shape_.axes};

  std::uint64_t launch_size_ = 1;
  std::uint64_t launch_limit_ = most_samples;
  double last_wait_seconds_ = 0;
  double slowest_launch_seconds_ = 0;
  double fastest_single_seconds_ = std::numeric_limits<double>::infinity();
  int slow_launches_ = 0;
};

}  // namespace

std::unique_ptr<Runner> load_opencl_runner(const Shape& shape, const fs::path& code,
                                           const fs::path& data, const std::string& device_id) {
  return with_driver([&] {
    return std::make_unique<OpenclRunner>(shape, code, data, open_opencl_device(device_id));
  });
}

}  // namespace dicemill
