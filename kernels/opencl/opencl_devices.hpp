#pragma once

#include <CL/opencl.hpp>
#include <string>

namespace dicemill {

/// The device that find_opencl_devices gave this id.
cl::Device open_opencl_device(const std::string& id);

/// Whether a long launch could freeze somebody's screen.
bool may_drive_a_display(const cl::Device& device);

}  // namespace dicemill
