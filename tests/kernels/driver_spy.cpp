// The functions below stand between this program and the OpenCL loader's of the same names.
#include "tests/kernels/driver_spy.hpp"

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl_ext.h>
#include <dlfcn.h>

#include <cstring>
#include <deque>
#include <optional>
#include <string_view>
#include <utility>

namespace dicemill::spying {

struct Watch {
  unsigned gpu_compute_units = 0;
  DriverSpy::Seen seen;
  /// The last launches, for which the host has not waited yet.
  std::deque<cl_event> under_way;
  std::vector<std::string> failing_languages;
};

std::optional<Watch> watch;

void count_transfer(cl_bool is_blocking, std::size_t bytes) {
  if (!watch) return;
  watch->seen.bytes += bytes;
  watch->seen.blocking_calls += is_blocking;
}

bool runs_a_model(cl_kernel kernel) {
  char name[64] = {};
  clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, nullptr);
  return std::string_view(name) == "dm_run";
}

int proposals_of(cl_kernel kernel) {
  cl_program program = nullptr;
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, nullptr);
  std::size_t size = 0;
  clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
  std::string source(size, ' ');
  clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source.data(), nullptr);
  constexpr std::string_view key = "#define DM_PROPOSALS ";
  return std::stoi(source.substr(source.find(key) + key.size()));
}

double seconds_of(cl_event event) {
  cl_ulong start = 0;
  cl_ulong end = 0;
  clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr);
  clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr);
  return static_cast<double>(end - start) * 1e-9;
}

}  // namespace dicemill::spying

namespace dicemill {

DriverSpy::DriverSpy(unsigned gpu_compute_units) { spying::watch = {gpu_compute_units}; }
DriverSpy::~DriverSpy() { spying::watch.reset(); }
void DriverSpy::run_out_of_constant_memory(std::vector<std::string> languages) {
  if (spying::watch) spying::watch->failing_languages = std::move(languages);
}
DriverSpy::Seen DriverSpy::take() {
  return spying::watch ? std::exchange(spying::watch->seen, {}) : Seen{};
}

}  // namespace dicemill

#define LOADERS(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* value,
                       size_t* filled) {
  using dicemill::spying::watch;
  const cl_int status = LOADERS(clGetDeviceInfo)(device, what, size, value, filled);
  if (!watch || watch->gpu_compute_units == 0 || value == nullptr) return status;
  if (what == CL_DEVICE_TYPE) *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
  if (what == CL_DEVICE_MAX_COMPUTE_UNITS) *static_cast<cl_uint*>(value) = watch->gpu_compute_units;
  if (what == CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV) *static_cast<cl_bool*>(value) = CL_FALSE;
  return status;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
  using dicemill::spying::watch;
  for (std::size_t i = 0; watch && i < watch->failing_languages.size(); ++i) {
    if (std::strstr(options, watch->failing_languages[i].c_str()) != nullptr) {
      return CL_BUILD_PROGRAM_FAILURE;
    }
  }
  return LOADERS(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info what,
                             size_t size, void* value, size_t* filled) {
  using dicemill::spying::watch;
  if (!watch || watch->failing_languages.empty() || what != CL_PROGRAM_BUILD_LOG) {
    return LOADERS(clGetProgramBuildInfo)(program, device, what, size, value, filled);
  }
  constexpr char log[] = "ptxas error   : File uses too much global constant data";
  if (filled != nullptr) *filled = sizeof log;
  if (value != nullptr) std::memcpy(value, log, sizeof log);
  return CL_SUCCESS;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int* status) {
  if (dicemill::spying::watch) properties |= CL_QUEUE_PROFILING_ENABLE;
  return LOADERS(clCreateCommandQueue)(context, device, properties, status);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking,
                           size_t offset, size_t bytes, void* to, cl_uint count,
                           const cl_event* after, cl_event* event) {
  dicemill::spying::count_transfer(is_blocking, bytes);
  return LOADERS(clEnqueueReadBuffer)(queue, buffer, is_blocking, offset, bytes, to, count, after,
                                      event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking,
                            size_t offset, size_t bytes, const void* from, cl_uint count,
                            const cl_event* after, cl_event* event) {
  dicemill::spying::count_transfer(is_blocking, bytes);
  return LOADERS(clEnqueueWriteBuffer)(queue, buffer, is_blocking, offset, bytes, from, count,
                                       after, event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* work_items,
                              const size_t* group_size, cl_uint count, const cl_event* after,
                              cl_event* event) {
  using dicemill::spying::watch;
  if (watch && dicemill::spying::runs_a_model(kernel)) {
    watch->seen.launches.push_back({*work_items, *group_size, !watch->under_way.empty(), 0,
                                    dicemill::spying::proposals_of(kernel)});
    event = &watch->under_way.emplace_back();  // the runner asks for none
  }
  return LOADERS(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, work_items, group_size,
                                         count, after, event);
}

cl_int clFinish(cl_command_queue queue) {
  dicemill::spying::count_transfer(CL_TRUE, 0);
  return LOADERS(clFinish)(queue);
}

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  using dicemill::spying::watch;
  cl_int state = CL_QUEUED;
  clGetEventInfo(*events, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
  dicemill::spying::count_transfer(state == CL_COMPLETE ? CL_FALSE : CL_TRUE, 0);
  const cl_int status = LOADERS(clWaitForEvents)(count, events);
  if (watch && !watch->under_way.empty()) {
    auto& launches = watch->seen.launches;
    launches[launches.size() - watch->under_way.size()].seconds =
        dicemill::spying::seconds_of(watch->under_way.front());
    clReleaseEvent(watch->under_way.front());
    watch->under_way.pop_front();
  }
  return status;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
