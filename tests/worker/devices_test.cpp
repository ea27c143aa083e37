#include "worker/devices/devices.hpp"

#include <doctest/doctest.h>

#include <cstdlib>

#include "tests/support/skip.hpp"
#include "worker/devices/opencl_selection.hpp"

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

TEST_CASE("a GPU that fails its trial is offered once it passes a later one") {
  if (const auto problem = sandbox_problem()) return skip(*problem);
  const TemporaryDirectory vendors;
  fs::copy_file(FAKE_GPU_DRIVER, vendors.path() / "libmock.so");
  write_file(vendors.path() / "mock.icd", (vendors.path() / "libmock.so").string());
  const fs::path needed = vendors.path() / "needed";
  setenv("OCL_ICD_VENDORS", vendors.path().c_str(), 1);
  setenv("GPU_MOCK_CARDS", ("late:" + needed.string()).c_str(), 1);

  OpenclSelection selection(DICEMILL_PROGRAM, "", {}, std::chrono::milliseconds(1));
  CHECK(selection.finish(-1).at(0).left_out.starts_with("it fails in the sandbox"));
  write_file(needed, "");
  CHECK(selection.finish(-1).at(0).left_out.empty());
  CHECK_FALSE(selection.poll());
  for (const char* variable : {"OCL_ICD_VENDORS", "GPU_MOCK_CARDS"}) unsetenv(variable);
}

}  // namespace
}  // namespace dicemill
