#include "kernels/opencl/smoke_check.hpp"

#include <bit>

#include "kernels/opencl/opencl_devices.hpp"

namespace dicemill {

void run_smoke_check(const std::string& device_id) {
  constexpr const char* source = R"(
    #pragma OPENCL EXTENSION cl_khr_fp64 : enable
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    __kernel void third(__global ulong* sum, double x) { atom_add(sum, as_ulong(x / 3)); })";
  with_driver([&] {
    const cl::Device device = open_opencl_device(device_id);
    const cl::Context context(device);
    const cl::CommandQueue queue(context, device);
    cl::Program program(context, source);
    program.build("-cl-std=CL1.2 -w");
    cl_ulong sum = 0;
    const cl::Buffer buffer(context, CL_MEM_COPY_HOST_PTR, sizeof sum, &sum);
    cl::Kernel kernel(program, "third");
    kernel.setArg(0, buffer);
    kernel.setArg(1, 1.0);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, 1);
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof sum, &sum);
    if (sum != std::bit_cast<cl_ulong>(1.0 / 3)) {
      throw Error("it computes 1.0 / 3 as {}", std::bit_cast<double>(sum));
    }
  });
}

}  // namespace dicemill
