#include "bench/opencl/by_hand.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/clock.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

HandKernel::HandKernel(const cl::Device& device, const std::string& name, std::size_t sums,
                       const std::vector<double>& parameters)
    : context_(device),
      queue_(context_, device),
      sums_(sums),
      work_items_(std::size_t{4096} * device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()) {
  const std::string source = read_file(DICEMILL_SOURCE_DIR "/bench/opencl/by_hand.cl");
  for (const std::size_t group_size : {1, 64, 256}) {
    cl::Program program(context_, source);
    program.build(fmt::format("-cl-std=CL1.2 -cl-mad-enable -DGROUP={}", group_size).c_str());
    Build build{cl::Kernel(program, name.c_str()), group_size};
    if (group_size > build.kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device)) continue;
    for (cl_uint i = 0; i < parameters.size(); ++i) build.kernel.setArg(2 + i, parameters[i]);
    for (int trial = 0; trial < 5; ++trial) {
      const HandRun run = launch(build, 0.04);
      build.rate = std::max(build.rate, run.samples / run.seconds);
    }
    if (build.rate > best_.rate) best_ = build;
  }
}

HandRun HandKernel::launch(Build& build, double seconds) {
  const auto items = static_cast<double>(work_items_);
  const auto samples_each = static_cast<cl_uint>(std::max(seconds * build.rate / items, 1.0));
  std::vector<double> sums(work_items_ / build.group_size * sums_);
  const std::size_t bytes = sums.size() * sizeof(double);
  const cl::Buffer buffer(context_, CL_MEM_WRITE_ONLY, bytes);
  build.kernel.setArg(0, samples_each);
  build.kernel.setArg(1, buffer);

  const TimePoint start = Clock::now();
  queue_.enqueueNDRangeKernel(build.kernel, cl::NullRange, work_items_, build.group_size);
  queue_.enqueueReadBuffer(buffer, CL_TRUE, 0, bytes, sums.data());
  HandRun run{.samples = items * samples_each};
  for (std::size_t at = 0; at < sums.size(); at += sums_) run.mean += sums[at] / run.samples;
  run.seconds = in_seconds(Clock::now() - start);
  return run;
}

}  // namespace dicemill
