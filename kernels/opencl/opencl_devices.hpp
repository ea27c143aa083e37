#pragma once

#include <CL/opencl.hpp>
#include <string>

#include "common/base/error.hpp"

namespace dicemill {

/// The device that find_opencl_devices gave this id.
cl::Device open_opencl_device(const std::string& id);

/// False for a device that is only the CPU again.
bool is_gpu(const cl::Device& device);

/// Whether a long launch could freeze somebody's screen.
bool may_drive_a_display(const cl::Device& device);

/// Turns the driver's errors into ours.
template <typename Work>
auto with_driver(const Work& work) {
  try {
    return work();
  } catch (const cl::Error& error) {
    const bool lacks_room =
        error.err() == CL_OUT_OF_RESOURCES || error.err() == CL_MEM_OBJECT_ALLOCATION_FAILURE;
    throw Error("its OpenCL driver failed: {} returned {}{}", error.what(), error.err(),
                lacks_room ? "; the model's arrays or tables may be too large for this device, so "
                             "make them smaller, or run on the CPU"
                           : "");
  }
}

}  // namespace dicemill
