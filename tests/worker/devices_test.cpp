#include "worker/devices.hpp"

#include <doctest/doctest.h>

namespace dicemill {
namespace {

std::string used(const std::vector<Device>& found, const std::string& choice) {
  std::string ids;
  for (const Device& device : choose_opencl_devices(found, choice)) {
    if (device.left_out.empty()) ids += device.id + ' ';
  }
  return ids;
}

TEST_CASE("every GPU is used, and other OpenCL devices only when asked for and alone") {
  const Device gpu{.id = "gpu", .is_gpu = true};
  const Device unfit{.id = "unfit", .is_gpu = true, .left_out = "no fp64"};
  const Device pocl{.id = "pocl"};
  CHECK(used({gpu, pocl, unfit, gpu}, "") == "gpu gpu ");
  CHECK(used({gpu, pocl}, "opencl") == "gpu ");
  CHECK(used({pocl, unfit}, "opencl") == "pocl ");
  CHECK(used({pocl}, "").empty());
  CHECK(choose_opencl_devices({unfit}, "").at(0).left_out == "no fp64");
}

}  // namespace
}  // namespace dicemill
