#include "kernels/opencl/opencl_devices.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "common/base/error.hpp"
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

/// As hexadecimal; empty if the driver does not answer this question.
std::string answer_bytes(const cl::Device& device, cl_device_info question, std::size_t size) {
  std::vector<unsigned char> bytes(size);
  if (clGetDeviceInfo(device(), question, size, bytes.data(), nullptr) != CL_SUCCESS) return "";
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// All that the driver tells of which card this is. Each maker answers only some of the questions.
std::string description_of(const cl::Device& device, const std::string& name) {
  constexpr cl_device_info pci_bus_nv = 0x4008, pci_slot_nv = 0x4009;
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return fmt::format("{}/{}/{}/{}/{}/{}{}", platform.getInfo<CL_PLATFORM_NAME>().c_str(), name,
                     is_gpu(device) ? "gpu" : "cpu",
                     answer_bytes(device, CL_DEVICE_UUID_KHR, CL_UUID_SIZE_KHR),
                     answer_bytes(device, CL_DEVICE_PCI_BUS_INFO_KHR, 4 * sizeof(cl_uint)),
                     answer_bytes(device, pci_bus_nv, sizeof(cl_uint)),
                     answer_bytes(device, pci_slot_nv, sizeof(cl_uint)));
}

Device examine_opencl_device(const std::string& id, const cl::Device& device) {
  Device found{.id = id};
  try {
    found.name = device.getInfo<CL_DEVICE_NAME>();
    found.name.erase(std::min(found.name.find('\0'), found.name.size()));
    found.is_gpu = is_gpu(device);
    found.identity = description_of(device, found.name);
    const cl_device_fp_config singles = device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>();
    const OpenclFacts facts{
        .extensions = device.getInfo<CL_DEVICE_EXTENSIONS>(),
        .has_compiler = device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() != 0,
        .has_exact_floats =
            (singles & CL_FP_DENORM) != 0 && (singles & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0};
    found.tags = opencl_tags(facts);
    found.left_out = why_left_out(facts);
  } catch (const cl::Error& error) {
    found.left_out = fmt::format("its driver failed: {} returned {}", error.what(), error.err());
  }
  return found;
}

}  // namespace

bool is_gpu(const cl::Device& device) {
  return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) == 0;
}

std::vector<Device> find_opencl_devices() {
  std::vector<Device> devices;
  std::map<std::string, int> alike;
  for (const auto& [id, device] : devices_by_id()) {
    ++alike[devices.emplace_back(examine_opencl_device(id, device)).identity];
  }
  // Cards that their driver does not tell apart go by their order, but only while all are there.
  std::map<std::string, int> seen;
  for (Device& device : devices) {
    device.identity += fmt::format("/{} of {}", ++seen[device.identity], alike[device.identity]);
  }
  return devices;
}

std::string opencl_id_of(const std::string& identity) {
  for (const Device& device : find_opencl_devices()) {
    if (device.identity == identity) return device.id;
  }
  throw Error("its OpenCL driver did not start, or no longer lists this device");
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
