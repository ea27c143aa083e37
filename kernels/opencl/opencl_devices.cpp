#include "kernels/opencl/opencl_devices.hpp"

#include <map>

#include "base/error.hpp"
#include "kernels/device.hpp"
#include "kernels/opencl/fitness.hpp"

namespace dicemill {
namespace {

std::map<std::string, cl::Device> devices_by_id() {
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error&) {
    return {};  // how the loader says that no driver is installed
  }
  std::map<std::string, cl::Device> found;
  for (std::size_t platform = 0; platform < platforms.size(); ++platform) {
    std::vector<cl::Device> devices;
    try {
      platforms[platform].getDevices(CL_DEVICE_TYPE_ALL, &devices);
    } catch (const cl::Error&) {
      continue;  // a driver without its hardware must not hide the others
    }
    for (std::size_t index = 0; index < devices.size(); ++index) {
      found.emplace(fmt::format("opencl:{}:{}", platform, index), devices[index]);
    }
  }
  return found;
}

}  // namespace

bool is_gpu(const cl::Device& device) {
  return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) == 0;
}

std::vector<Device> find_opencl_devices() {
  std::vector<Device> devices;
  for (const auto& [id, device] : devices_by_id()) {
    const cl_device_fp_config singles = device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>();
    const OpenclFacts facts{
        .extensions = device.getInfo<CL_DEVICE_EXTENSIONS>(),
        .has_compiler = device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() != 0,
        .has_exact_floats =
            (singles & CL_FP_DENORM) != 0 && (singles & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0};
    devices.push_back({.id = id,
                       .name = device.getInfo<CL_DEVICE_NAME>(),
                       .tags = opencl_tags(facts),
                       .is_gpu = is_gpu(device),
                       .left_out = why_left_out(facts)});
  }
  return devices;
}

cl::Device open_opencl_device(const std::string& id) {
  const auto devices = devices_by_id();
  const auto found = devices.find(id);
  if (found == devices.end()) throw Error("the device {} is gone; restart the worker", id);
  return found->second;
}

bool may_drive_a_display(const cl::Device& device) {
  // Only NVIDIA's driver tells. Others leave this as it is.
  cl_bool has_watchdog = CL_TRUE;
  clGetDeviceInfo(device(), CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, sizeof has_watchdog, &has_watchdog,
                  nullptr);
  return is_gpu(device) && has_watchdog != 0;
}

}  // namespace dicemill
