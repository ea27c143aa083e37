#include "kernels/opencl/model_kernels.hpp"

#include <algorithm>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "kernels/opencl/opencl_devices.hpp"
#include "kernels/portable/opencl/launch.h"

namespace dicemill {
namespace {

/// A search's few short rounds are not worth a build.
constexpr auto use_worth_a_build = std::chrono::milliseconds(250);

int proposal_of(const Round& round) {
  if (has_links(round)) return DM_MIXTURE_PROPOSAL;
  return (round.map.bins > 0 ? DM_MAP_PROPOSAL : DM_PLAIN_PROPOSAL) |
         (has_lattice(round) ? DM_LATTICE_PROPOSAL : 0);
}

std::string log_of(const cl::BuildError& error) {
  const auto logs = error.getBuildLog();
  return logs.empty() ? "" : logs.front().second;
}

cl::Program built_program(const cl::Context& context, const cl::Device& device,
                          const std::string& source, const char* language) {
  const bool rounds_floats =
      (device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  cl::Program program(context, source);
  program.build(fmt::format("-cl-std={} -w{}", language,
                            rounds_floats ? " -cl-fp32-correctly-rounded-divide-sqrt" : "")
                    .c_str());
  return program;
}

// OpenCL 1.2 keeps a model's constant tables in constant memory, of which NVIDIA has 64 KiB.
// OpenCL 2.0 can keep them in global memory, but not every driver speaks it.
cl::Program program_that_fits(const cl::Context& context, const cl::Device& device,
                              const std::string& source) {
  std::string log;
  try {
    return built_program(context, device, source, "CL1.2");
  } catch (const cl::BuildError& error) {
    log = log_of(error);
  }
  if (log.find("constant") == std::string::npos) {
    throw Error("its OpenCL driver cannot build the model: {:.2000}", log);
  }
  try {
    return built_program(context, device, "#define __constant __global\n" + source, "CL2.0");
  } catch (const cl::BuildError&) {
    throw Error(
        "its OpenCL driver cannot build the model. The device has {} of constant memory; if the "
        "model's const arrays take more, give them as the job's tables instead. The driver says: "
        "{:.2000}",
        size_text(device.getInfo<CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE>()), log);
  }
}

}  // namespace

KernelBuilds::KernelBuilds(cl::Context context, cl::Device device, std::string code,
                           const Shape& shape, Specialise specialise)
    : context_(std::move(context)),
      device_(std::move(device)),
      code_(std::move(code)),
      is_gpu_(is_gpu(device_)),
      // A CPU's driver vectorises over blocks of samples, which must fit on a thread's stack.
      takes_blocks_(!is_gpu_ && shape.axes + shape.outputs <= 256),
      specialise_(specialise),
      general_(build(DM_EVERY_PROPOSAL)) {}

ModelKernels KernelBuilds::build(int proposals) const {
  const std::string settings =
      fmt::format("#define DM_PROPOSALS {}\n#define DM_LANES {}\n#define DM_LOOP(hints) {}\n",
                  proposals, takes_blocks_ ? 32 : 1, takes_blocks_ ? "_Pragma(#hints)" : "");
  const cl::Program program = program_that_fits(context_, device_, settings + code_);
  ModelKernels kernels{{program, "dm_run"}, {program, "dm_total_up"}};
  kernels.largest_group =
      std::min(kernels.run.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_),
               kernels.total_up.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_));
  return kernels;
}

void KernelBuilds::start_build(int proposal) {
  auto& started = specials_[proposal].build;
  if (!is_gpu_ || started.valid()) return;
  started = std::async(std::launch::async, [this, proposal]() -> std::optional<ModelKernels> {
    try {
      return build(proposal);
    } catch (const std::exception&) {
      return std::nullopt;  // the general build gives the same bits
    }
  });
  if (specialise_ == Specialise::at_once) started.wait();
}

const ModelKernels& KernelBuilds::best_for(const Round& round, std::size_t group_size) {
  if (specialise_ == Specialise::at_once) start_build(proposal_of(round));
  const auto& started = specials_[proposal_of(round)].build;
  if (!started.valid() || started.wait_for(Duration()) != std::future_status::ready) {
    return general_;
  }
  const std::optional<ModelKernels>& special = started.get();
  return special && special->largest_group >= group_size ? *special : general_;
}

void KernelBuilds::count_use(const Round& round, Duration time) {
  const int proposal = proposal_of(round);
  if ((specials_[proposal].used += time) >= use_worth_a_build) start_build(proposal);
}

}  // namespace dicemill
